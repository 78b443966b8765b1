"""The manual's examples run as they stand, with fresh names for its tenants."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
import yaml

from tests.lab.common import CHECKOUT
from tests.support import site
from tests.support.manual import PAGES, commands, examples
from tests.support.playbook import ansible_environment, run_playbook
from tests.support.reader import Reader

TUTORIAL = "docs/tutorial.md"
# These pages tell one story, of one fleet. Each starts where the one before it ends.
STORY = [
    f"docs/how-to/{name}.md"
    for name in (
        *("set-up", "add-a-tenant", "review-a-change", "look-up", "upgrade", "rebuild-the-inventory", "rename"),
        *("troubleshoot", "schedule", "retire-a-tenant", "adopt-a-fleet", "recover"),
    )
]
# How the blocks begin that the test of the inventory plugin runs, and a sample result.
NOT_HERE = ("# inventory/", "name: acme\nstatus:")


def runnable(page):
    for language, text in examples(page):
        if language == "sh":
            yield from (("sh", line) for line in commands(text))
        elif language == "yaml" and not text.startswith(NOT_HERE):
            content = yaml.safe_load(text)
            if isinstance(content, dict):
                yield "inventory" if "tenants" in content else "variables", text
            else:
                yield "plays" if {"hosts", "ansible.builtin.import_playbook"} & set(content[0]) else "tasks", text


# A unit test shows that the README's example is that of a page of the story.
STEPS = {page: list(runnable(page)) for page in PAGES if page not in (*STORY, TUTORIAL, "README.md")}
ONLY_TASKS = [page for page, steps in STEPS.items() if {kind for kind, _ in steps} == {"tasks"}]


@pytest.fixture(scope="module")
def cluster(prepared):
    with prepared.scratch_cluster() as cluster:
        run = run_playbook(prepared, "berth.infra.setup", env={"KUBECONFIG": cluster.kubeconfig})
        assert run.rc == 0, run.output
        site.add_namespace(cluster, "argocd")
        for parent in site.EXAMPLE_PARENTS:
            site.add_parent(prepared.netbox, parent)
        yield cluster


@contextmanager
def control_planes(lab, cluster, names, unique):
    """Give each name a cluster. Afterwards, NetBox loses the records that have `unique` in their description."""
    try:
        with lab.doors(lab.tenants["a"], len(names)) as doors:
            for name, door in zip(names, doors, strict=True):
                site.add_control_plane(cluster, name, name, lab.tenants["a"], lab.tenants["a"].config(server=door))
            yield
    finally:
        for kind in ("ip-addresses", "prefixes", "ip-ranges"):
            for record in lab.netbox.items(f"ipam/{kind}/", description__ic=unique):
                lab.netbox.delete(f"ipam/{kind}/{record['id']}/")


def add_a_tenant_by_hand(netbox, cluster, name):
    """A Cluster with a pool and an address in NetBox, none of them Berth's."""
    site.add_definition(cluster, "cluster.x-k8s.io", "v1beta2", "Cluster")
    site.add_namespace(cluster, name)
    cluster.apply(
        {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": name, "namespace": name}}
    )
    pool = {"metadata": {"name": "nodes", "namespace": name}, "spec": {"addresses": ["10.30.0.0/24"], "prefix": 24}}
    cluster.apply({"apiVersion": "ipam.cluster.x-k8s.io/v1alpha2", "kind": "InClusterIPPool", **pool})
    owner = netbox.post("tenancy/tenants/", {"name": name, "slug": name})
    [parent] = netbox.items("ipam/prefixes/", prefix=site.EXAMPLE_PARENTS[0])
    netbox.post(f"ipam/prefixes/{parent['id']}/available-ips/", {"tenant": owner["id"], "description": name})


def tell_the_story(lab, old_cluster, new_cluster, reader, pupil):
    for page in STORY:
        if page.endswith("look-up.md"):
            [given] = old_cluster.items(
                reader.own("/apis/ipam.cluster.x-k8s.io/v1beta2/namespaces/acme/ipaddresses"),
                fieldSelector="metadata.name=node-0",
            )
            reader.instead["10.100.0.10"] = given["spec"]["address"]
        elif page.endswith("adopt-a-fleet.md"):
            add_a_tenant_by_hand(lab.netbox, old_cluster, reader.own("umbrella"))
        elif page.endswith("recover.md"):
            reader.env = reader.env | {"KUBECONFIG": str(new_cluster.kubeconfig)}
        reader.follow(page)
        if page.endswith("set-up.md"):
            pupil.follow(TUTORIAL)


@pytest.mark.timeout(1200)
def test_the_tutorial_and_the_how_to_pages_print_what_they_show(lab, cluster, unique, tmp_path_factory):
    names = [f"acme-{unique}", f"globex-{unique}"]
    with lab.scratch_cluster() as own, control_planes(lab, own, names, unique):
        site.add_namespace(own, "argocd")
        # An installation of its own keeps the other tests' tenants out of the audit and of discover.
        settings = {"KUBECONFIG": own.kubeconfig, "BERTH_INSTALLATION": unique}
        env = ansible_environment(lab, tmp_path_factory.mktemp("ansible"), settings)
        reader, pupil = (Reader(tmp_path_factory.mktemp("reader"), env, f"-{unique}") for _ in range(2))
        tell_the_story(lab, own, cluster, reader, pupil)


def assert_ran(code, output, text=""):
    assert code == 0 and "NOT DEFINED" not in output and "is undefined" not in output, f"{text}\n{output}"


def test_the_example_tasks_run(lab, cluster, unique):
    """One playbook serves all pages that show only tasks, with a play and a tenant for each."""
    tasks = {page: "".join(text for _, text in STEPS[page]) for page in ONLY_TASKS}
    names = {page: f"{unique}-{index}" for index, page in enumerate(tasks)}
    plays = [
        {
            "name": page,
            "hosts": "localhost",
            "gather_facts": False,
            "tasks": yaml.safe_load(tasks[page].replace("acme", name).replace("globex", f"{name}-b")),
        }
        for page, name in names.items()
    ]
    inventory = {"tenants": {"hosts": {unique: {}}}}
    with control_planes(lab, cluster, list(names.values()), unique):
        run = run_playbook(lab, plays, inventory, env={"KUBECONFIG": cluster.kubeconfig})
    assert_ran(run.rc, run.output)
    assert run.output.count("PLAY [") == len(plays) > 15


@pytest.mark.parametrize("page", [page for page, steps in STEPS.items() if steps and page not in ONLY_TASKS])
def test_the_other_examples_run(page, cluster, lab, unique, tmp_path):
    steps = [(kind, text.replace("acme", unique).replace("globex", f"{unique}-b")) for kind, text in STEPS[page]]
    inventory = tmp_path / "inventory.yml"
    inventory.write_text(
        next((text for kind, text in steps if kind == "inventory"), f"tenants: {{hosts: {{{unique}: }}}}")
    )
    env = {"KUBECONFIG": str(cluster.kubeconfig)}
    with control_planes(lab, cluster, [unique], unique):
        for kind, text in steps:
            if kind == "sh":
                settings = {"cwd": tmp_path, "env": lab.environment() | env, "stdin": subprocess.DEVNULL}
                done = subprocess.run(["bash", "-c", text], capture_output=True, text=True, check=False, **settings)
                assert_ran(done.returncode, done.stdout + done.stderr, text)
            elif kind == "variables":  # Previewed for one more tenant of the page's inventory.
                group = yaml.safe_load(inventory.read_text())["tenants"] | {
                    "hosts": {f"{unique}-c": yaml.safe_load(text)}
                }
                run = run_playbook(lab, "berth.infra.onboard", {"tenants": group}, args=["--check"], env=env)
                assert_ran(run.rc, run.output, text)
            else:
                playbook = "berth.infra.onboard" if kind == "inventory" else yaml.safe_load(text)
                run = run_playbook(lab, playbook, inventory, env=env)
                assert_ran(run.rc, run.output, text)


def test_the_demo_runs(prepared):
    done = subprocess.run(
        [sys.executable, "-m", "tests.demo"], cwd=CHECKOUT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"^Plan: ", done.stdout, re.MULTILINE)) == 2
