"""A rewrite that keeps a file's size and modification time is detected."""

from types import SimpleNamespace

import pytest

from socialrec_spark.config.loading import load_config
from socialrec_spark.errors import NotReadyError
from socialrec_spark.inputs import fingerprint, listing
from socialrec_spark.storage import FileInfo, Location, hadoop
from tests.inputs.support import folder_of, rewrite_keeping_time

ORIGINAL, REWRITTEN = "user,item\nu,i\n", "user,item\nv,j\n"


@pytest.mark.parametrize("pattern", ["", "a.csv", "*.csv"])
def test_fingerprint_changes_on_rewrite(spark, tmp_path, pattern):
    directory = folder_of(tmp_path, {"a.csv": ORIGINAL})
    config = load_config(None, [("plays", directory / pattern)])
    before = fingerprint(spark, config)
    assert fingerprint(spark, config) == before
    rewrite_keeping_time(directory / "a.csv", REWRITTEN)
    assert fingerprint(spark, config) != before


@pytest.mark.slow
def test_rewrite_during_read_stops_run(read, tmp_path, monkeypatch):
    directory, file_states = folder_of(tmp_path, {"a.csv": ORIGINAL}), listing.file_states

    def list_and_rewrite(*args):
        states = file_states(*args)
        rewrite_keeping_time(directory / "a.csv", REWRITTEN)
        return states

    monkeypatch.setattr(listing, "file_states", list_and_rewrite)
    with pytest.raises(NotReadyError, match="plays input changed while"):
        read(plays=directory)


@pytest.mark.parametrize(
    ("methods", "expected"),
    [({"getEtag": lambda: "9f"}, "9f"), ({"getFileId": lambda: 16386}, "16386"), ({}, "")],
)
def test_remote_version_comes_from_file_status(methods, expected):
    assert hadoop._get_version("store://host/a.csv", SimpleNamespace(**methods)) == expected


def test_checksum_is_version_where_listing_has_none(spark, tmp_path):
    location = Location(spark, str(tmp_path))
    files = [FileInfo(f"file:{tmp_path}/a.csv", 1, 1)]
    assert [file.version for file in location._walk(files)] == [""]
    checksum = SimpleNamespace(getBytes=lambda: b"\x01\xff")
    location._hadoop._fs = SimpleNamespace(getFileChecksum=lambda path: checksum)
    assert [file.version for file in location._walk(files)] == ["01ff"]
