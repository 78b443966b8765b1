"""What the collection declares and contains, as Ansible's own tools see it."""

import tarfile
import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.version import Version

from tests.integration.install.plays import complaints
from tests.lab import programs
from tests.lab.common import CHECKOUT, run

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
GALAXY = yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())
# The other checks of ansible-test first download an installer.
OFFLINE_CHECKS = (
    "action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames "
    "no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six"
)


def test_the_collection_and_the_wheel_declare_the_same():
    needs = yaml.safe_load((CHECKOUT / "meta/execution-environment.yml").read_text())["dependencies"]["python"]
    listed = [line for line in (CHECKOUT / needs).read_text().splitlines() if not line.startswith("#")]
    core = yaml.safe_load((CHECKOUT / "meta/runtime.yml").read_text())["requires_ansible"].removesuffix(".0")

    assert sorted([f"ansible-core{core}", *listed]) == sorted(PROJECT["dependencies"])
    assert (GALAXY["version"], GALAXY["license"]) == (PROJECT["version"], [PROJECT["license"]])


def test_the_oldest_environment_has_the_lowest_versions_allowed():
    pinned = dict(pin.split("==") for pin in programs.pins("ansible-oldest"))
    for requirement in map(Requirement, PROJECT["dependencies"]):
        [floor] = requirement.specifier
        lowest = Version(floor.version).release
        assert Version(pinned[requirement.name]).release[: len(lowest)] == lowest, requirement


def test_the_archive_holds_the_product_and_no_tools(oldest):
    [path] = oldest.home.glob("*.tar.gz")
    with tarfile.open(path) as archive:
        names = archive.getnames()
    top = {name.partition("/")[0] for name in names}

    assert top >= {"plugins", "roles", "playbooks", "meta", "awx", "docs", "requirements.txt", "LICENSE", "README.md"}
    assert [name for name in names if name.startswith((".", "tests", "extensions")) or "__pycache__" in name] == []


def test_ansible_doc_renders_every_plugin_and_role(ansible):
    patterns = {"module": "plugins/modules/*.py", "role": "roles/*"}
    patterns |= {kind: f"plugins/{kind}/*.py" for kind in ("inventory", "lookup")}
    for kind, pattern in patterns.items():
        names = [f"berth.infra.{path.stem}" for path in ansible.collection.glob(pattern)]
        text = ansible.output("doc", "--type", kind, *names)

        assert names and [name for name in names if name not in text.lower()] == []
        assert complaints(text) == [] and "ERROR" not in text


def test_the_offline_sanity_checks_pass(newest):
    checks = [argument for check in OFFLINE_CHECKS.split() for argument in ("--test", check)]
    env = {"HOME": str(newest.home), "PATH": f"{newest.python.parent}:/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    tool = newest.python.with_name("ansible-test")

    output = run(tool, "sanity", "--local", "--python", "3.13", *checks, cwd=newest.collection, env=env)

    assert output.count("Running sanity test") == len(OFFLINE_CHECKS.split())
