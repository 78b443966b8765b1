"""PostgreSQL for NetBox."""

import os
import pwd
import secrets
import shutil
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.lab import programs
from tests.lab.common import Command, LabError, run, server_environment
from tests.lab.processes import Server, as_user, flags, free_port

SETTINGS: dict[str, object] = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "jit": "off",
    "dynamic_shared_memory_type": "mmap",
}


@dataclass(frozen=True)
class Database:
    port: int
    password: str

    def run(self, tool: str, *args: str | Path) -> str:
        login = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PGUSER": "netbox", "PGPASSWORD": self.password}
        return run(programs.program(tool), *args, env=server_environment(**login))

    def accepts_connections(self) -> bool:
        try:
            return bool(self.run("pg_isready", "--dbname=postgres"))
        except LabError:
            return False


def start(folder: Path) -> Database:
    """Start a server with an empty database called netbox."""
    database = Database(free_port(), secrets.token_hex(24))
    prefix, place, uid = programs.conda("postgresql"), folder / "postgresql", None
    if os.geteuid() == 0:
        uid = pwd.getpwnam("nobody").pw_uid
        prefix, place = _for_nobody(prefix, place, uid)
    place.mkdir(exist_ok=True)
    options = ["--username=netbox", f"--pwfile={place / 'password'}", "--auth=scram-sha-256"]
    (place / "password").write_text(database.password)
    os.chmod(place / "password", 0o644)
    initdb: Command = [prefix / "bin/initdb", f"--pgdata={place / 'data'}", "--encoding=UTF8", "--no-sync"]
    run(*initdb, *options, env=server_environment(), **as_user(uid))
    argv: Command = [prefix / "bin/postgres", "-D", place / "data", *flags(SETTINGS | {"port": database.port})]
    server = Server(folder, "postgresql").start(argv, uid=uid, stop_signal=signal.SIGQUIT)
    server.wait_until(database.accepts_connections)
    database.run("createdb", "netbox")
    return database


def discard(folder: Path) -> None:
    """Remove what `start` had to keep outside the folder."""
    link = folder / "postgresql"
    if link.is_symlink():
        shutil.rmtree(link.readlink(), ignore_errors=True)


def _for_nobody(prefix: Path, link: Path, uid: int) -> tuple[Path, Path]:
    """PostgreSQL refuses root, and nobody cannot enter root's home, so programs and data go to a temporary folder."""
    outside = Path(tempfile.mkdtemp(prefix="berth-lab-postgresql-", dir="/var/tmp"))
    link.symlink_to(outside)
    programs.clone(prefix, outside / "programs")
    run("chmod", "-R", "a+rX", outside)
    (outside / "private").mkdir(mode=0o700)
    os.chown(outside / "private", uid, uid)
    return outside / "programs", outside / "private"
