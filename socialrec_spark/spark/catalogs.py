"""Which catalog a table's name leads to."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

SESSION_CATALOG = "spark_catalog"


def get_catalog_name(table: str, get_setting: Callable[[str, Any], Any], default: str) -> str:
    """Get the catalog that `table` starts with, or `default` if it names no configured catalog."""
    first, dot, _ = table.partition(".")
    if dot and first.lower() == SESSION_CATALOG:
        return SESSION_CATALOG
    return first if dot and get_setting(f"spark.sql.catalog.{first}", None) else default


def metastore_defaults(tables: Iterable[str], settings: Mapping[str, Any]) -> dict[str, str]:
    """Without Hive, Spark's catalog starts empty and ends with the job."""
    default = settings.get("spark.sql.defaultCatalog", SESSION_CATALOG)
    needed = any(
        get_catalog_name(name, settings.get, default) == SESSION_CATALOG for name in tables
    )
    return {"spark.sql.catalogImplementation": "hive"} if needed else {}
