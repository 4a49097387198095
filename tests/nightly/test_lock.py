import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from socialrec_spark.errors import InputError, OutputLockedError
from socialrec_spark.storage import Location
from socialrec_spark.workflows.nightly import lock
from socialrec_spark.workflows.nightly.lease import Lease
from tests.nightly.support import opened


def lease(folder, seconds=600):
    return Lease(Location(None, str(folder)), seconds)


@pytest.mark.parametrize("hold", [lease, lambda folder: lock.hold(opened(folder), 600)])
def test_one_holder_at_a_time(hold, tmp_path):
    with hold(tmp_path), pytest.raises(OutputLockedError), hold(tmp_path):
        pass
    with hold(tmp_path):
        pass


def test_an_output_that_is_a_file_is_bad_input(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="not a writable"), lock.hold(opened(tmp_path / "out"), 1):
        pass


@pytest.mark.parametrize("repeat", range(5))
def test_of_simultaneous_contenders_exactly_one_wins(tmp_path, repeat):
    start, decided = threading.Barrier(4), threading.Barrier(4, timeout=60)

    def contend(_):
        start.wait()
        try:
            with lease(tmp_path):
                decided.wait()
                return True
        except OutputLockedError:
            decided.wait()
            return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(contend, range(4))) == 1


def test_a_stalled_holder_is_replaced_and_finds_out(tmp_path):
    with lease(tmp_path) as stalled:
        [claim] = tmp_path.iterdir()
        os.utime(claim, (0, claim.stat().st_mtime - 601))
        with lease(tmp_path) as successor:
            with pytest.raises(OutputLockedError, match="another took"):
                stalled.confirm()
            successor.confirm()


def test_the_heartbeat_renews_the_claim(tmp_path, monkeypatch):
    held, renewed = lease(tmp_path, seconds=1), threading.Event()
    confirm = held.confirm
    with held:
        [claim] = tmp_path.iterdir()
        os.utime(claim, (0, 0))
        monkeypatch.setattr(held, "confirm", lambda: (confirm(), renewed.set()))
        assert renewed.wait(60)
        assert any(entry.modified_ms for entry in Location(None, str(tmp_path)).children())


@pytest.fixture
def boot_id(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("kernel") / "boot_id"
    path.write_text("first-host")
    monkeypatch.setattr("socialrec_spark.workflows.nightly.lease._BOOT_ID", path)
    return path


def write_claim_of_exited_process(directory):
    with lease(directory):
        [path] = directory.iterdir()
        claim = json.loads(path.read_text())
    with subprocess.Popen(["true"]) as process:
        path.write_text(json.dumps(claim | {"pid": process.pid}))
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs pid namespaces")
def test_claim_of_an_exited_process_on_this_host_is_removed(tmp_path, boot_id):
    path = write_claim_of_exited_process(tmp_path)
    with lease(tmp_path):
        assert not path.exists()


def test_claim_from_another_host_with_the_same_name_is_kept(tmp_path, boot_id):
    write_claim_of_exited_process(tmp_path)
    boot_id.write_text("second-host")
    with pytest.raises(OutputLockedError, match="Another run holds"), lease(tmp_path):
        pass


def test_claim_is_kept_where_hosts_have_no_boot_id(tmp_path, boot_id):
    boot_id.unlink()
    write_claim_of_exited_process(tmp_path)
    with pytest.raises(OutputLockedError, match="Another run holds"), lease(tmp_path):
        pass
