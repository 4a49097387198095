import gzip
from contextlib import nullcontext

import pytest

from socialrec_spark.errors import InputError
from socialrec_spark.storage import Location, stores
from tests.cluster.stalling import check_that_the_newer_run_stays


@pytest.fixture
def other_store(spark, remote, monkeypatch):
    """A store that, like Azure, has no rename that replaces a file."""
    monkeypatch.delitem(stores._KINDS, "viewfs")
    return Location(spark, remote.uri)


@pytest.fixture(params=["local", "hadoop", "other"])
def root(request, spark, remote):
    if request.param == "other":
        return request.getfixturevalue("other_store")
    return Location(spark, remote.uri if request.param == "hadoop" else str(remote.folder))


def test_files_are_replaced_copied_and_deleted(root):
    note = root / "a b" / "note"
    with pytest.raises(FileNotFoundError):
        note.read_text()
    note.write_text("a longer text")
    note.write_text("Björk")
    (root / "a b").copy_to(root / "copy")
    (root / "a b").delete()
    assert [(entry.name, entry.is_folder) for entry in root.children()] == [("copy", True)]
    assert [entry.name for entry in (root / "copy").children()] == ["note"]
    assert (root / "copy" / "note").read_text() == "Björk"


def test_listings_hold_data_files_at_any_depth(root, remote):
    for name in ("d=1/a.csv", "d=2/deep/b.csv", "d=2/_SUCCESS", "_temporary/c.csv", "x[1].csv"):
        (remote.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (remote.folder / name).write_text("1")

    def names(location):
        return [entry.name for entry in location.files()]

    assert names(root) == names(root / "*") == ["a.csv", "b.csv", "x[1].csv"]
    assert names(root / "d={2,3}") == ["b.csv"]
    assert names(root / "x[1].csv") == ["x[1].csv"]
    assert names(root / "absent") == []


def test_head_is_decompressed(root, remote):
    (remote.folder / "plays.gz").write_bytes(gzip.compress(b"user,item"))
    assert (root / "plays.gz").head(4) == b"user"


def test_hadoop_reads_a_local_file_that_had_a_checksum(spark, remote):
    through_hadoop = Location(spark, remote.uri) / "CURRENT"
    through_hadoop.write_text("first")
    assert (remote.folder / ".CURRENT.crc").exists()
    (Location(None, str(remote.folder)) / "CURRENT").write_text("second")
    assert through_hadoop.read_text() == "second"


@pytest.mark.parametrize("root", ["hadoop", "other"], indirect=True)
def test_a_stalled_job_cannot_overwrite_a_newer_one(root):
    check_that_the_newer_run_stays(root, "earlier")


@pytest.mark.parametrize("is_applied", [True, False])
@pytest.mark.parametrize("previous", [None, "old"])
def test_write_text_raises_only_if_the_content_is_absent(
    spark, remote, monkeypatch, previous, is_applied
):
    monkeypatch.setitem(stores._KINDS, "viewfs", stores.ByUpload)
    pointer, write = Location(spark, remote.uri) / "CURRENT", stores.ByUpload.write
    if previous:
        pointer.write_text(previous)

    def write_and_fail(*arguments):
        if is_applied:
            write(*arguments)
        raise OSError("412 PreconditionFailed")

    monkeypatch.setattr(stores.ByUpload, "write", write_and_fail)
    with nullcontext() if is_applied else pytest.raises(OSError, match="412"):
        pointer.write_text("new")
    expected = "new" if is_applied else previous
    assert (pointer.read_text() if pointer.exists() else None) == expected


def test_a_job_that_dies_between_two_renames_leaves_the_old_file(other_store, remote):
    pointer = other_store / "CURRENT"
    pointer.write_text("old")
    (remote.folder / "CURRENT").rename(remote.folder / ".CURRENT.previous")
    assert pointer.exists()
    assert pointer.read_text() == "old"
    pointer.write_text("new")
    assert [entry.name for entry in other_store.children()] == ["CURRENT"]
    assert pointer.read_text() == "new"


@pytest.mark.parametrize(
    ("uri", "fix"),
    [
        ("s3://bucket/out", "Write s3a:// instead"),
        ("s3a://bucket/out", r"hadoop-aws:3\.\d"),
        ("abfss://box@account/out", "hadoop-azure"),
        ("hfds://host/out", "Check the scheme"),
    ],
)
def test_a_missing_connector_is_named(spark, uri, fix):
    with pytest.raises(InputError, match=fix):
        Location(spark, uri)
