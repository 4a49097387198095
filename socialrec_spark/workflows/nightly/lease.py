"""A lock for stores that have none: a claim file that its holder keeps renewing.

Not every store can create a file only if it is absent, but all listings are consistent. So each
contender writes a claim of its own and then looks for others: of two, at least one sees the other.
Ages are measured by the store's clock alone. A renewal is a new file, because Azure cannot replace
one in a single step, and GCS allows only one write a second to each.
"""

import itertools
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from socialrec_spark.errors import OutputLockedError
from socialrec_spark.logs.progress import log
from socialrec_spark.logs.redact import redact
from socialrec_spark.storage import Location

_RENEWALS_PER_LEASE = 6
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Lease:
    """Held inside a `with` block. A claim lapses `seconds` after it was last renewed."""

    def __init__(self, folder: Location, seconds: int) -> None:
        self._folder = folder
        self._seconds = seconds
        self._id = uuid.uuid4().hex
        self._claims: list[Location] = []  # oldest first
        self._numbers = itertools.count()
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        try:
            self._win()
        except BaseException:
            self._withdraw()
            raise
        self._heartbeat.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._heartbeat.join()
        with suppress(Exception):  # a claim that stays behind lapses by itself
            self._withdraw()

    def confirm(self) -> None:
        """Renew the lease, or raise OutputLockedError if another run took it over."""
        with self._renewing:
            if self._claims and (last := self._claims[-1]).exists():
                self._claim(held=True)
                # In this order: whoever removes `last` from now on will see the new claim.
                if last.exists() and not any(rival["held"] for _, rival in self._rivals()):
                    self._withdraw(keep=1)
                    return
            self._withdraw()
        raise OutputLockedError(
            f"This run stalled for over lease_seconds ({self._seconds}), and another took the "
            "output. Nothing was published."
        )

    def _win(self) -> None:
        self._claim(held=False)
        while rivals := self._rivals():
            for name, rival in rivals:
                # Among contenders the lowest name waits, and the others withdraw.
                if rival["held"] or name < self._id:
                    raise OutputLockedError(
                        f"Another run holds the output (process {rival['pid']} on "
                        f"{rival['host']}). Nothing was changed. If that job is dead, its hold "
                        f"lapses within {rival['seconds']} s."
                    )
            time.sleep(0.2)
            self._claim(held=False)
            self._withdraw(keep=1)
        self.confirm()

    def _claim(self, held: bool) -> None:
        file = self._folder / f"{self._id}.{next(self._numbers)}.json"
        process = {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "pid_namespace": _identify_pid_namespace(),
        }
        file.write_json({"held": held, "seconds": self._seconds, **process})
        self._claims.append(file)

    def _withdraw(self, keep: int = 0) -> None:
        count = len(self._claims) - keep
        old, self._claims = self._claims[:count], self._claims[count:]
        for file in old:
            file.delete()

    def _rivals(self) -> list[tuple[str, dict[str, Any]]]:
        """The other live claims. Dead ones are removed, which tells a stalled holder it lost."""
        while True:
            entries = [entry for entry in self._folder.children() if entry.name.endswith(".json")]
            now = max((it.modified_ms for it in entries if it.name.startswith(self._id)), default=0)
            others = [entry for entry in entries if not entry.name.startswith(self._id)]
            try:
                claims = {entry: (self._folder / entry.name).read_json() for entry in others}
            except FileNotFoundError:
                continue  # renewed or withdrawn since it was listed
            dead = [
                entry
                for entry, claim in claims.items()
                if now - entry.modified_ms > claim["seconds"] * 1000 or _has_exited(claim)
            ]
            if not dead:
                return [(entry.name, claim) for entry, claim in claims.items()]
            for entry in dead:
                (self._folder / entry.name).delete()

    def _beat(self) -> None:
        while not self._released.wait(self._seconds / _RENEWALS_PER_LEASE):
            try:
                self.confirm()
            except OutputLockedError:
                return
            except Exception as error:  # the store may be back for the next beat
                log.warning("The lease was not renewed: %s", redact(str(error).partition("\n")[0]))


def _identify_pid_namespace() -> dict[str, str] | None:
    """Identify the processes whose ids this one shares, or return None if the system cannot.

    Host names repeat, containers share a boot id, and the initial namespace has the same inode on
    every host. Only the boot id and the inode together are unique.
    """
    try:
        return {"boot_id": _BOOT_ID.read_text().strip(), "inode": os.readlink("/proc/self/ns/pid")}
    except OSError:
        return None


def _has_exited(claim: dict[str, Any]) -> bool:
    """Whether the claim's process was on this machine and is gone: no need to wait for it then."""
    namespace = _identify_pid_namespace()
    if namespace and claim.get("pid_namespace") == namespace:
        try:
            os.kill(claim["pid"], 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
    return False
