"""Which catalog tables can have their rows replaced atomically."""

from pyspark.sql import SparkSession

from socialrec_spark.errors import ExportError
from socialrec_spark.settings.export import ExportSettings
from socialrec_spark.spark.catalogs import SESSION_CATALOG, get_catalog_name

PARQUET = "parquet"
_TRANSACTIONAL_FORMATS = ("delta", "iceberg")
# By Java package: the table format that a catalog plugin creates for each `export.format`.
# To an Iceberg catalog, "parquet" means an Iceberg table with Parquet data files.
_ICEBERG = {None: "iceberg", "iceberg": "iceberg", PARQUET: "iceberg"}
_DELTA = {None: "delta", "delta": "delta"}
_PLUGIN_FORMATS = {
    "org.apache.iceberg.": _ICEBERG,
    "org.apache.polaris.": _DELTA | _ICEBERG,
    "org.apache.spark.sql.delta.": _DELTA,
    "io.unitycatalog.": _DELTA,
}
# Rows of DESCRIBE for a Parquet table whose files a new location does not replace.
_LAYOUT_ROWS = {"# Partition Information", "Num Buckets"}


def select_format(spark: SparkSession, settings: ExportSettings, existing_table: str | None) -> str:
    """Select the format in which `settings.table` is written.

    Args:
        spark: The session whose catalogs resolve the table.
        settings: The table, and the format that is requested for a new table.
        existing_table: The table's quoted name, or None if it does not exist.

    Returns:
        "delta", "iceberg" or "parquet".

    Raises:
        ExportError: The target is not known to replace its rows atomically.
    """
    catalog = get_catalog_name(str(settings.table), spark.conf.get, spark.catalog.currentCatalog())
    if existing_table:
        description = spark.sql(f"DESC EXTENDED {existing_table}").collect()
        properties = {name: value for name, value, _ in description}
        provider = str(properties.get("Provider", "unknown")).lower()
        is_relocatable = catalog == SESSION_CATALOG and _LAYOUT_ROWS.isdisjoint(properties)
        if provider in _TRANSACTIONAL_FORMATS or (provider == PARQUET and is_relocatable):
            return provider
        target = f"The table {settings.table} (catalog {catalog}, provider {provider})"
    elif catalog == SESSION_CATALOG:
        provider = settings.format or str(spark.conf.get("spark.sql.sources.default")).lower()
        return provider if provider in _TRANSACTIONAL_FORMATS else PARQUET
    else:
        plugin = str(spark.conf.get(f"spark.sql.catalog.{catalog}", None))
        for package, formats in _PLUGIN_FORMATS.items():
            if plugin.startswith(package) and settings.format in formats:
                return formats[settings.format]
        target = f"The catalog {catalog} ({plugin}, format {settings.format or 'not set'})"
    raise ExportError(
        f"{target} is not known to replace rows atomically, so nothing was written. For a "
        "database, use [export.jdbc]. Otherwise set export.table to a Delta or Iceberg table, or "
        "to a Parquet table of the metastore without partitions or buckets."
    )
