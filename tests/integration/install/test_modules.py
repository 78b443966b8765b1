"""Every module gives the same result in-process and shipped, on the oldest and the newest ansible-core."""

import json
import re

import pytest

from tests.integration.install.plays import (
    HOST,
    LOCAL,
    ON_THE_CONTROLLER_ONLY,
    OTHERS,
    VERBOSE,
    WRITERS,
    complaints,
    save,
    saved,
    task,
)
from tests.integration.tenants.test_secrecy import credentials, leaks
from tests.lab.common import CHECKOUT
from tests.support import site


def comparable(fleet, name):
    """A host's results without what must differ: its name, networks and port, ids, times and digests."""
    text, host = json.dumps(saved(fleet, name)), fleet.hosts[name]
    for kind, network in host["networks"].items():
        text = text.replace(network.removesuffix("0/24"), f"<{kind}>.")
    text = text.replace(name, "<name>").replace(host["cluster_kubeconfig"]["clusters"][0]["cluster"]["server"], "<url>")
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.+]+Z?|\b[0-9a-f]{8}[0-9a-f-]*\b|(?<=/)\d+(?=/)", "<varies>", text)
    results = json.loads(re.sub(r'"(id|seconds)": [\d.]+', r'"\1": 0', text))
    # ansible-core 2.22 adds this key to whatever a shipped module returns.
    return {name: result | {"ansible_parsed": True} for name, result in results.items()}


def shipped_modules(output, host):
    return set(re.findall(rf"^<{host}> PUT .*AnsiballZ_(\w+)\.py", output, re.MULTILINE))


@pytest.fixture
def twins(ansible, fleet, lab):
    """Two like hosts. The second spells the same Python differently, so its modules are shipped."""
    pythons = {"here": ansible.python, "sent": f"{ansible.python.parent}/./python"}
    for short, python in pythons.items():
        name = f"{fleet.prefix}-{short}"
        networks = {kind: lab.network(24) for kind in ("address", "prefix", "range", "pool")}
        for kind in ("address", "prefix", "range"):
            site.add_parent(lab.netbox, networks[kind])
        site.add_namespace(lab.tenants["a"], name)
        site.add_control_plane(lab.management, name, name, lab.tenants["a"])
        fleet.hosts[name] = {
            "ansible_python_interpreter": python,
            "networks": networks,
            "cluster_kubeconfig": lab.tenants["a"].config(cert=True, server=fleet.doors.pop()),
            "management": lab.management.config(),
            "netbox_token": lab.netbox.token,
        }
    return list(fleet.hosts)


def test_no_module_is_left_out():
    modules = {path.stem for path in (CHECKOUT / "plugins/modules").glob("*.py")}
    assert modules == {*WRITERS, *OTHERS, *ON_THE_CONTROLLER_ONLY}


def test_both_ways_give_equal_results_and_show_no_credential(ansible, fleet, twins, lab):
    here, sent = twins
    bad = {"ignore_errors": True}
    tasks = [
        *(task(module, args, f"check_{module}", check_mode=True) for module, args in WRITERS.items()),
        *(task(module, args, module) for module, args in (WRITERS | OTHERS).items()),
        task("argocd_cluster", WRITERS["argocd_cluster"] | {"misspelt": 1}, "bad_option", **bad),
        task("netbox_claim_info", {"netbox_token": "{{ wrong }}", "namespace": HOST}, "bad_token", **bad),
    ]
    defaults = {
        "group/berth.infra.k8s": {"kubeconfig": "{{ management }}"},
        "group/berth.infra.netbox": {"netbox_url": lab.netbox.url, "netbox_token": "{{ netbox_token }}"},
    }
    plays = [LOCAL | {"module_defaults": defaults, "tasks": [*tasks, save(fleet, tasks)]}]

    run = ansible.play(fleet, plays, *VERBOSE, env={}, wrong="MARKER-netbox")

    results = saved(fleet, here)
    assert all(results[name]["changed"] and results[name]["diff"] for m in WRITERS for name in (m, f"check_{m}"))
    assert [name for name, result in results.items() if result["failed"]] == ["bad_option", "bad_token"]
    assert shipped_modules(run.output, here) <= {"copy", "stat", "file"}
    assert shipped_modules(run.output, sent) >= {*WRITERS, *OTHERS}
    ours, theirs = comparable(fleet, here), comparable(fleet, sent)
    assert {k: (v, theirs[k]) for k, v in ours.items() if v != theirs[k]} == {}
    registered = json.dumps([saved(fleet, name) for name in twins])
    assert leaks(run.output + registered, [*credentials(lab), "MARKER-netbox"]) == []
    assert complaints(run.output) == []


def test_task_keywords_work_both_ways(ansible, fleet, twins, lab):
    here, sent = twins
    pool = WRITERS["ip_pool"]
    cluster = {"environment": {"KUBECONFIG": lab.management.kubeconfig}}
    per_item = {"environment": {"KUBECONFIG": "{{ item }}"}, "loop": [lab.management.kubeconfig, ""]}
    tasks = [
        task("ip_pool", pool, "background", **cluster, **{"async": 300, "poll": 1}),
        task("ip_pool", pool, "looped", **per_item, ignore_errors=True),
        task("ip_pool_info", {"namespace": HOST}, "delegated", **cluster, delegate_to="localhost"),
    ]

    run = ansible.play(fleet, [LOCAL | {"tasks": [*tasks, save(fleet, tasks)]}], *VERBOSE, env={})

    for results in (saved(fleet, here), saved(fleet, sent)):
        assert results["background"]["changed"] and results["background"]["counts"]["total"] == 254
        first, second = results["looped"]["results"]
        assert (first["status"], first["changed"], second["reason"]) == ("ready", False, "NotConfigured")
        assert len(results["delegated"]["pools"]) == 1
    assert "ip_pool" in shipped_modules(run.output, here)
    assert "AnsiballZ_ip_pool_info" not in run.output  # The implicit localhost has Ansible's own Python.
    assert complaints(run.output) == []
