"""The manual's examples run as they stand, page by page, with fresh names in place of acme and globex."""

import re
import subprocess
import sys

import pytest
import yaml

from tests.lab.common import CHECKOUT
from tests.support import site
from tests.support.manual import PAGES, examples
from tests.support.playbook import run_playbook

# These set a machine up. `make test` is this run, and the demo, the lab and each way to install have their own tests.
ELSEWHERE = re.compile(r"make |pip |ansible-galaxy |python3? -m |\.venv/|\. |eval |export ")
# How the blocks begin that the tests of AWX, of pull requests and of the inventory plugin run, and a sample result.
NOT_HERE = ("awx jobs get", "rm -f plan.json", "# inventory/", "name: acme\nstatus:")


def runnable(page):
    for language, text in examples(page):
        if text.startswith(NOT_HERE):
            continue
        if language == "sh":
            lines = text.replace("\\\n", "").splitlines()
            yield from (("sh", line) for line in lines if line.strip() and not ELSEWHERE.match(line))
        elif language == "yaml":
            yield "variables" if text.startswith("tenant_") else language, text


@pytest.fixture(scope="module")
def cluster(prepared):
    with prepared.scratch_cluster() as cluster:
        run = run_playbook(prepared, "berth.infra.setup", env={"KUBECONFIG": cluster.kubeconfig})
        assert run.rc == 0, run.output
        site.add_namespace(cluster, "argocd")
        for parent in site.EXAMPLE_PARENTS:
            site.add_parent(prepared.netbox, parent)
        yield cluster


@pytest.fixture
def tenant(lab, cluster, unique):
    with lab.doors(lab.tenants["a"], 1) as [door]:
        site.add_control_plane(cluster, unique, unique, lab.tenants["a"], lab.tenants["a"].config(server=door))
        yield unique
    for kind in ("ip-addresses", "prefixes", "ip-ranges"):
        for record in lab.netbox.items(f"ipam/{kind}/", description__ic=unique):
            lab.netbox.delete(f"ipam/{kind}/{record['id']}/")


@pytest.mark.parametrize("page", [page for page in PAGES if any(runnable(page))])
def test_the_examples_run(page, tenant, cluster, lab, tmp_path):
    steps = [(kind, text.replace("acme", tenant).replace("globex", f"{tenant}-b")) for kind, text in runnable(page)]
    inventories = [text for language, text in steps if language == "yaml" and "tenants" in yaml.safe_load(text)]
    inventory = tmp_path / "inventory.yml"
    inventory.write_text(inventories[0] if inventories else f"tenants: {{hosts: {{{tenant}: }}}}")
    env = {"KUBECONFIG": str(cluster.kubeconfig)}
    for language, text in steps:
        if language == "sh":
            settings = {"cwd": tmp_path, "env": lab.environment() | env, "stdin": subprocess.DEVNULL}
            done = subprocess.run(["bash", "-c", text], capture_output=True, text=True, check=False, **settings)
            code, output = done.returncode, done.stdout + done.stderr
        elif language == "variables":  # Previewed for one more tenant of the page's inventory.
            group = yaml.safe_load(inventory.read_text())["tenants"] | {"hosts": {f"{tenant}-c": yaml.safe_load(text)}}
            run = run_playbook(lab, "berth.infra.onboard", {"tenants": group}, args=["--check"], env=env)
            code, output = run.rc, run.output
        else:
            playbook = "berth.infra.onboard" if text in inventories else yaml.safe_load(text)
            run = run_playbook(lab, playbook, inventory, env=env)
            code, output = run.rc, run.output
        audited = "berth.infra.audit" in text and "Report:" in output  # It finds the other pages' tenants.
        assert (code == 0 or audited) and "NOT DEFINED" not in output and "is undefined" not in output, (
            f"{text}\n{output}"
        )


def test_the_demo_runs_and_one_more_line_gives_the_readmes_plan(prepared, unique):
    """The demo's own plan is empty on a lab that has seen it before, so a new tenant stands in for initech."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.demo"], cwd=CHECKOUT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"^Plan: ", done.stdout, re.MULTILINE)) == 2
    inventory = yaml.safe_load((CHECKOUT / "examples/inventory.yml").read_text())
    inventory["tenants"]["hosts"][unique] = {}

    preview = run_playbook(prepared, "berth.infra.onboard", inventory, args=["--check", "--limit", unique])

    def shape(text):
        """Addresses depend on what the lab has given before, and totals on the other tenants."""
        return re.sub(r"\d+| ", "", text).replace("tenants", "tenant")

    [transcript] = [text for language, text in examples("README.md") if language == "text"]
    assert shape(transcript.replace("initech", unique)) in shape(preview.output)
