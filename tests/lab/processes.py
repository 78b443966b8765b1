"""Servers that outlive the command that started them, each known by a record in its folder."""

import json
import os
import random
import signal
import socket
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.lab.common import Command, LabError, server_environment, wait_for, write_private

_ports_given: set[int] = set()


def free_port() -> int:
    """Pick below the kernel's ephemeral range, where no outgoing connection can take the port first."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def identity(pid: int) -> str | None:
    """Name a live process in a way that neither a reused number nor a reboot can repeat."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if fields[0] in "ZX" else f"{boot}/{pid}/{fields[19]}"


def flags(options: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def as_user(uid: int | None) -> dict[str, Any]:
    """Options for subprocess that drop to a user, in a folder that the user may enter."""
    return {} if uid is None else {"user": uid, "group": uid, "extra_groups": [], "cwd": "/"}


@dataclass(frozen=True)
class Server:
    folder: Path
    name: str

    @classmethod
    def under(cls, folder: Path) -> list["Server"]:
        """The servers recorded in a folder or in its direct subfolders, oldest first."""
        records = [*folder.glob("*.server"), *folder.glob("*/*.server")]
        return [cls(path.parent, path.stem) for path in sorted(records, key=lambda path: path.stat().st_mtime)]

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def pid(self) -> int:
        return int(self._record()["pid"])

    @property
    def alive(self) -> bool:
        record = self._record()
        return bool(record and record["identity"] and identity(record["pid"]) == record["identity"])

    def start(
        self,
        argv: Command,
        env: dict[str, str] | None = None,
        uid: int | None = None,
        stop_signal: int = signal.SIGKILL,
    ) -> "Server":
        """SIGKILL is the default because the data is thrown away and an API server can take a minute to drain."""
        command: dict[str, Any] = {"argv": list(map(str, argv)), "env": env, "uid": uid, "stop_signal": stop_signal}
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                command["argv"],
                env=server_environment(**(env or {})),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **{"cwd": self.folder, **as_user(uid)},
            )
        record = {"pid": process.pid, "identity": identity(process.pid), "command": command}
        write_private(self._path, json.dumps(record))
        threading.Thread(target=process.wait, daemon=True).start()
        return self

    def restart(self) -> None:
        self.stop()
        self.start(**self._record()["command"])

    def stop(self) -> None:
        if self.alive:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, self._record()["command"]["stop_signal"])
            wait_for(lambda: not self.alive, f"{self.name} to stop")

    def wait_until(self, ready: Callable[[], object], timeout: float = 300) -> None:
        """Wait for readiness, but report at once, with the log's end, a server that has exited."""

        def probe() -> object:
            if not self.alive:
                raise LabError(f"{self.name} exited; {self.log} ends:\n{self.log.read_text(errors='replace')[-2000:]}")
            return ready()

        wait_for(probe, f"{self.name} (see {self.log})", timeout)

    @property
    def _path(self) -> Path:
        return self.folder / f"{self.name}.server"

    def _record(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._path.read_text()))
        except (FileNotFoundError, ValueError):  # A power cut can leave the file empty.
            return {}


def stop_all(folder: Path) -> None:
    for server in reversed(Server.under(folder)):
        server.stop()
