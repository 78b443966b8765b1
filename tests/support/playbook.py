"""Run ansible-playbook against the lab, as a user would."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.lab.common import CHECKOUT

LOCALHOST = {"all": {"hosts": {"localhost": {"ansible_connection": "local"}}}}
RECAP_LINE = re.compile(r"^(\S+)\s+: (ok=\d+(?: +\w+=\d+)+)", re.MULTILINE)


@dataclass(frozen=True)
class Result:
    rc: int
    output: str = field(repr=False)

    @property
    def recap(self):
        """Counts by host: ok, changed, unreachable, failed, skipped, rescued and ignored."""
        return {
            host: {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", counts)}
            for host, counts in RECAP_LINE.findall(self.output.rpartition("PLAY RECAP")[2])
        }


class Running:
    """A playbook in a process group of its own, so that its workers can be killed with it."""

    def __init__(self, argv, env, folder):
        self._folder, self._result = folder, None
        self._log = Path(folder.name, "output")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                argv, env=env, cwd=CHECKOUT, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def running(self):
        return self.process.poll() is None

    @property
    def output(self):
        return self._result.output if self._result else self._log.read_text(errors="replace")

    def signal(self, number):
        """Signal the playbook and everything it started. Ansible's workers have sessions of their own."""
        for pid in family(self.process.pid) if self.running else ():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        """End the run as AWX cancels a job: with no chance to clean up."""
        self.signal(signal.SIGSTOP)  # So that nothing is forked between listing the family and killing it.
        self.signal(signal.SIGKILL)
        return self.wait()

    def wait(self, timeout=540):
        if self._result is None:
            try:
                self._result = Result(self.process.wait(timeout), self.output)
            except subprocess.TimeoutExpired:
                raise TimeoutError(f"the playbook still ran after {timeout} s:\n{self.kill().output}") from None
            self._folder.cleanup()
        return self._result


def start_playbook(lab, playbook, inventory=None, extra_vars=None, args=(), env=None, python=sys.executable):
    """Start a playbook given by name or path, or as a list of plays or of tasks, and return at once."""
    folder = tempfile.TemporaryDirectory(prefix="berth-playbook-", ignore_cleanup_errors=True)

    def as_file(name, content):
        if isinstance(content, str | Path):
            return str(content)
        path = Path(folder.name, name)
        path.write_text(yaml.safe_dump(json.loads(json.dumps(content, default=str)), sort_keys=False))
        return str(path)

    if isinstance(playbook, list) and not any(map(_is_play, playbook)):
        playbook = [{"hosts": "all", "connection": "local", "gather_facts": False, "tasks": playbook}]
    argv = [Path(python).with_name("ansible-playbook"), as_file("playbook.yml", playbook)]
    argv += ["--inventory", as_file("inventory.yml", LOCALHOST if inventory is None else inventory)]
    if extra_vars:
        argv += ["--extra-vars", f"@{as_file('vars.yml', extra_vars)}"]
    return Running([*argv, *map(str, args)], ansible_environment(lab, Path(folder.name), env or {}), folder)


def run_playbook(lab, playbook, inventory=None, extra_vars=None, args=(), env=None, timeout=540):
    with start_playbook(lab, playbook, inventory, extra_vars, args, env) as running:
        return running.wait(timeout)


def ansible_environment(lab, folder, overrides):
    """Ansible's defaults, whatever the user has configured, with the tests' own interpreter and collection."""
    (folder / "ansible.cfg").touch()
    env = {name: value for name, value in lab.environment().items() if not name.startswith("ANSIBLE_")}
    env |= {
        "ANSIBLE_CONFIG": folder / "ansible.cfg",
        "ANSIBLE_HOME": folder / "home",
        "ANSIBLE_NOCOLOR": "1",
        "ANSIBLE_NOCOWS": "1",
        "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
    }
    return {name: str(value) for name, value in (env | overrides).items() if value is not None}


def _is_play(entry):
    return any(key == "hosts" or key.endswith("import_playbook") for key in entry)


def family(root):
    children = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            children.setdefault(int(stat.read_text().rpartition(")")[2].split()[1]), []).append(int(stat.parent.name))
    family = [root]
    for pid in family:
        family += children.get(pid, [])
    return family
