"""A missing Python library gives Ansible's usual hint."""

import pytest

from tests.integration.install.plays import HOST, LOCAL, OTHERS, WRITERS, save, saved, task

HINT = "Failed to import the required Python library ({})"
# The package's folder, its name in the hint, and a task that needs it.
CASES = [
    ("kubernetes", "kubernetes", "ip_pool", WRITERS["ip_pool"]),
    ("pynetbox", "pynetbox", "netbox_ip_claim", WRITERS["netbox_ip_claim"]),
    ("cryptography", "cryptography", "memcached_set", WRITERS["memcached_set"]),
    ("prometheus_client", "prometheus-client", "reconcile", OTHERS["reconcile"] | {"metrics_file": f"{HOST}.prom"}),
]


@pytest.fixture
def host(fleet):
    name = f"{fleet.prefix}-acme"
    fleet.hosts[name] = {"networks": fleet.parents | {"pool": fleet.lab.network(24)}}
    return name


def test_a_shipped_module_names_the_one_library_that_is_missing(newest, fleet, host, tmp_path):
    cases = [*CASES, ("yaml", "PyYAML", "ip_pool_info", OTHERS["ip_pool_info"])]
    cases.append(("netaddr", "netaddr", "ip_pool_claim", WRITERS["ip_pool_claim"]))
    pythons = {package: newest.without([package], tmp_path / package).python for package, *_ in cases}
    tasks = [
        task(module, args, package, ignore_errors=True, vars={"ansible_python_interpreter": pythons[package]})
        for package, _, module, args in cases
    ]
    last = save(fleet, tasks) | {"delegate_to": "localhost"}

    run = newest.play(fleet, [LOCAL | {"tasks": [*tasks, last]}], "-vvv")

    for package, name, *_ in cases:
        assert HINT.format(name) in saved(fleet, host)[package]["msg"]
    assert "Traceback" not in run.output


def test_modules_and_the_role_name_what_is_missing_on_the_controller(ansible, fleet, host, tmp_path):
    bare = ansible.without([package for package, *_ in CASES], tmp_path / "bare")
    tasks = [task(module, args, package, ignore_errors=True) for package, _, module, args in CASES]
    fleet.hosts[host]["tenant_netbox_addresses"] = {"api": {"parent_prefix": fleet.parents["address"]}}
    last = save(fleet, tasks) | {"delegate_to": "localhost"}
    plays = [LOCAL | {"tasks": [*tasks, last]}, {"import_playbook": "berth.infra.onboard"}]

    run = bare.play(fleet, plays, "-vvv", rc=2)

    for package, name, *_ in CASES:
        assert HINT.format(name) in saved(fleet, host)[package]["msg"]
    assert f"tenant_netbox_addresses.api: {HINT.format('pynetbox')}" in run.output
    assert "Traceback" not in run.output
