"""Clean Ansible installations outside the checkout. Their libraries are cached; the collection never is."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from tests.lab import programs
from tests.lab.common import CHECKOUT, run
from tests.support.playbook import Result

UV = (sys.executable, "-m", "uv", "--no-config", "--quiet")


def libraries(age):
    """The Python of a virtual environment with the "oldest" or "newest" supported ansible-core and libraries."""
    if age == "newest":
        python = programs.program("python3.13")
    elif sys.version_info[:2] == (3, 11):
        python = Path(sys.executable).resolve()
    else:
        python = programs.conda("python-oldest") / "bin/python3.11"

    def install(prefix):
        run(*UV, "venv", "--python", python, prefix)
        pins = programs.pins(f"ansible-{age}")
        run(*UV, "pip", "install", "--python", prefix / "bin/python", "--compile-bytecode", *pins)

    return programs.installed(f"ansible-{age}", install, needs=str(python)) / "bin/python"


def copy_of_tree(target):
    """The checkout as it is now, without its tools and caches."""
    return shutil.copytree(CHECKOUT, target, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "dist"))


def as_yaml(path, content):
    path.write_text(yaml.safe_dump(json.loads(json.dumps(content, default=str)), sort_keys=False))
    return path


@dataclass(frozen=True)
class Ansible:
    """One installation, with a home folder of its own and Ansible's default settings."""

    python: Path
    home: Path

    @property
    def collection(self):
        return self.home / ".ansible/collections/ansible_collections/berth/infra"

    def call(self, tool, *args, env=None, cwd=None, under=()):
        """Run `ansible-TOOL`. Nothing of the tests' own environment is on its paths."""
        argv = [*under, self.python, "-m", "ansible", tool, *args]
        own = {"HOME": self.home, "PATH": f"{self.python.parent}:/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
        own |= {"ANSIBLE_REMOTE_TMP": self.home / "tmp", "ANSIBLE_ASYNC_DIR": self.home / "async"}
        done = subprocess.run(
            [str(part) for part in argv],
            env={name: str(value) for name, value in ((env or {}) | own).items()},
            cwd=cwd or self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Result(done.returncode, done.stdout)

    def output(self, tool, *args, **options):
        result = self.call(tool, *args, **options)
        assert result.rc == 0, result.output
        return result.output

    def play(self, fleet, playbook, *args, rc=0, env=None, **extra_vars):
        """Run one of the collection's playbooks, or a list of plays, on the fleet's tenants."""
        folder = fleet.folder
        name = f"berth.infra.{playbook}" if isinstance(playbook, str) else as_yaml(folder / "site.yml", playbook)
        inventory = as_yaml(folder / "inventory.yml", {"tenants": {"hosts": fleet.hosts}})
        variables = as_yaml(folder / "variables.yml", extra_vars)
        env = fleet.lab.variables() if env is None else env
        result = self.call("playbook", name, "-i", inventory, "-e", f"@{variables}", *args, env=env)
        (folder / "output.txt").write_text(result.output)
        assert result.rc == rc, result.output[-6000:]
        return result

    def without(self, packages, folder):
        """The same installation with some packages missing; with None, a Python that has none at all."""
        run(*UV, "venv", "--python", self.python, folder)
        [theirs], [ours] = (root.glob("lib/python*/site-packages") for root in (self.python.parents[1], folder))
        for entry in theirs.iterdir() if packages is not None else ():
            if entry.name.partition("-")[0] not in packages and not (ours / entry.name).exists():
                (ours / entry.name).symlink_to(entry)
        return replace(self, python=folder / "bin/python")


def from_archive(python, home):
    ansible = Ansible(python, home)
    ansible.output("galaxy", "collection", "build", CHECKOUT, "--output-path", home)
    ansible.output("galaxy", "collection", "install", "--offline", *home.glob("berth-infra-*.tar.gz"))
    return ansible


def from_git(python, home):
    ansible, clone = Ansible(python, home), copy_of_tree(home / "berth")
    git = ("git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.test")
    for command in (("init", "--initial-branch=main"), ("add", "."), ("commit", "--message=Snapshot")):
        run(*git, *command, env={"PATH": "/usr/bin:/bin", "HOME": str(home)})
    ansible.output("galaxy", "collection", "install", "--offline", f"git+{clone.as_uri()},main")
    return ansible


def from_wheel(python, home):
    """A new virtual environment, filled from the wheel's own requirements."""
    ansible = Ansible(home / "venv/bin/python", home)
    run(*UV, "build", "--wheel", "--python", python, "--out-dir", home, copy_of_tree(home / "berth"))
    run(*UV, "venv", "--python", python, home / "venv")
    pins = programs.PINS / "ansible-newest.txt"
    run(*UV, "pip", "install", "--python", ansible.python, "--constraint", pins, *home.glob("*.whl"))
    return ansible
