"""Files and folders on any Hadoop file system. Local ones need neither Spark nor its import."""

from socialrec_spark.storage.files import FileInfo
from socialrec_spark.storage.location import Location

__all__ = ["FileInfo", "Location"]
