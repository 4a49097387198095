from itertools import count

import pytest

from socialrec_spark.config.loading import load_config
from socialrec_spark.inputs import snapshot
from socialrec_spark.storage import Location


@pytest.fixture
def read(spark, tmp_path):
    """`read(*sets, **inputs)` gives a snapshot. An input is a path, or a CSV file's content."""
    numbers = count()

    def reading(*sets, **inputs):
        folder = tmp_path / f"read-{next(numbers)}"
        folder.mkdir()
        paths = []
        for name, given in inputs.items():
            if isinstance(given, str | bytes):
                content, given = given, folder / f"{name}.csv"
                given.write_bytes(content.encode() if isinstance(content, str) else content)
            paths.append(
                (name if name in ("plays", "friends", "items") else f"rules.{name}", given)
            )
        config = load_config(None, [*paths, *sets])
        return snapshot(spark, config, Location(spark, str(folder / "snapshot")))

    return reading
