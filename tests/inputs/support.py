import os


def counts(snapshot):
    return {(row.user_id, row.item_id): row["count"] for row in snapshot.inputs.plays.collect()}


def folder_of(parent, files):
    """The folder `in` under `parent`, after writing each of `files` into it by name."""
    for name, content in files.items():
        path = parent / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return parent / "in"


def rewrite_keeping_time(path, content):
    """Overwrite a file in place with content of the same size, and restore its times."""
    before = path.stat()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
