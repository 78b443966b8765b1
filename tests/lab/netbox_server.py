"""Start NetBox with its PostgreSQL and Redis."""

import os
import secrets
import shutil
import time
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from tests.lab import netbox_release, postgresql, programs
from tests.lab.common import Command, LabError, cache_folder, locked, say, server_environment, write_private
from tests.lab.netbox import NetBox
from tests.lab.netbox_release import Release
from tests.lab.processes import Server, flags, free_port

STOCK = "BERTH_LAB_STOCK_NETBOX"


def start(folder: Path) -> None:
    release = netbox_release.chosen()
    say(f"starting NetBox {release.version}")
    redis = _start_redis(folder)
    database = postgresql.start(folder)
    _configure(folder, database, redis)
    _fill(folder, database, release)
    (folder / "version").write_text(release.version)
    (folder / "port").write_text(str(port := free_port()))
    for name in ("netbox_app.py", "netbox_filters.py"):
        shutil.copy(Path(__file__).with_name(name), folder)
    options: dict[str, object] = {"bind": f"127.0.0.1:{port}", "workers": 3, "threads": 4, "keep-alive": 3600}
    argv: Command = [release.gunicorn, *flags(options), "--preload", "--timeout=600", "netbox_app:application"]
    env = release.variables(folder) | {"HOME": str(folder), "STOCK_NETBOX": os.environ.get(STOCK, "")}
    Server(folder, "netbox").start(argv, env)


def wait_ready(folder: Path) -> None:
    server = Server(folder, "netbox")
    server.wait_until((folder / "tokens.json").exists)
    server.wait_until(lambda: NetBox(folder).answers("ipam/prefixes/?limit=1"))


def _start_redis(folder: Path) -> dict[str, object]:
    port, password = free_port(), secrets.token_hex(24)
    settings = f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\nhz 1\n'
    Server(folder, "redis").start([programs.program("redis-server"), write_private(folder / "redis.conf", settings)])
    return {"HOST": "127.0.0.1", "PORT": port, "PASSWORD": password}


def _configure(folder: Path, database: postgresql.Database, redis: dict[str, object]) -> None:
    login = {"NAME": "netbox", "USER": "netbox", "PASSWORD": database.password}
    connection = {"ENGINE": "django.db.backends.postgresql", "HOST": "127.0.0.1", "PORT": database.port}
    settings = {
        "ALLOWED_HOSTS": ["127.0.0.1", "localhost"],
        "DATABASE": {**connection, **login, "CONN_MAX_AGE": 3600, "CONN_HEALTH_CHECKS": True},
        "REDIS": {"tasks": redis | {"DATABASE": 0}, "caching": redis | {"DATABASE": 1}},
        "SECRET_KEY": secrets.token_hex(32),
        "API_TOKEN_PEPPERS": {1: secrets.token_hex(32)},
        "ISOLATED_DEPLOYMENT": True,
        "CENSUS_REPORTING_ENABLED": False,
        "RELEASE_CHECK_URL": None,
        "COPILOT_ENABLED": False,
        "LOGGING": {
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"log": {"class": "logging.StreamHandler"}},
            "root": {"handlers": ["log"], "level": "ERROR"},
        },
    }
    (folder / "conf").mkdir()
    write_private(folder / "conf/configuration.py", "".join(f"{key} = {value!r}\n" for key, value in settings.items()))


def _fill(folder: Path, database: postgresql.Database, release: Release) -> None:
    """Restore the cached dump, or migrate and save one."""
    dump = cache_folder() / f"netbox-{release.version}-postgresql-{programs.version('postgresql')}.dump"
    with locked(Path(f"{dump}.lock"), "waiting for another process to build NetBox's database"):
        if not dump.exists():
            _migrate(folder, release)
            database.run("pg_dump", "--format=custom", f"--file={dump}.partial", "netbox")
            Path(f"{dump}.partial").replace(dump)
            return
    database.run("pg_restore", "--dbname=netbox", "--single-transaction", dump)


def _migrate(folder: Path, release: Release) -> None:
    say("building NetBox's database: about six minutes, once per machine (`up --no-netbox` does without it)")
    env = server_environment(**release.variables(folder), PYTHONUNBUFFERED="1")
    argv: Command = [*release.manage, "migrate", "--no-input"]
    lines, applied = [], 0
    started = told = time.monotonic()
    with Popen(argv, env=env, cwd=folder, text=True, stdout=PIPE, stderr=STDOUT) as job:
        for line in job.stdout or ():
            lines.append(line)
            applied += "Applying " in line
            if time.monotonic() - told > 15:
                told = time.monotonic()
                say(f"NetBox's database: {applied} migrations applied after {told - started:.0f} s")
    if job.returncode:
        raise LabError(f"netbox migrate exited with {job.returncode}:\n{''.join(lines[-30:])}")
