"""`tenant_summary_only`: the same work and the same plan, with no task for each host."""

import json
import re

import pytest

from tests.support.playbook import run_playbook

STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}


def plan_in(run):
    return re.findall(r"^(?:\S+ +[+~?!-] | +[+~?!-] |Plan: ).*$", run.output, re.MULTILINE)


def artifacts_of(run):
    return json.loads(run.output.rpartition("RUN:")[2].strip().splitlines()[0])


@pytest.fixture
def names(fleet):
    return [fleet.add_small(short) for short in ("a", "b", "c")]


def test_it_prints_the_same_plan_and_diff_and_then_serves_every_tenant_from_one_host(fleet, names):
    usual = fleet.run("onboard", "--check", "--diff")
    short = fleet.run("onboard", "--check", "--diff", tenant_summary_only="true")
    assert len(plan_in(usual)) > len(names) and plan_in(short) == plan_in(usual)
    assert short.output.count("+++ after") == usual.output.count("+++ after") > 0

    run = fleet.run("onboard", env=STATS, tenant_summary_only=True)
    assert list(run.recap) == names[:1] and run.recap[names[0]]["changed"] == 1
    assert all(fleet.records(name) and fleet.objects(name) for name in names)
    counts = {"ready": 3, "waiting": 0, "failed": 0, "absent": 0, "changed": 3}
    assert artifacts_of(run) == {"berth_fleet": {"counts": counts, "changed": names, "waiting": {}, "failed": {}}}


def test_a_tenant_fails_alone_and_fails_the_run_after_the_plan_and_the_artifact(fleet, names):
    fleet.hosts[names[1]]["tenant_netbox_addresses"] = {"api": {"parent_prefix": "{{ 1 // 0 }}"}}
    run = fleet.run("onboard", rc=2, env=STATS, tenant_summary_only=True)
    assert [bool(fleet.records(name)) for name in names] == [True, False, True]
    assert artifacts_of(run)["berth_fleet"]["failed"] == {names[1]: "InvalidInput"}
    assert run.output.index("Plan: ") < run.output.index(f"1 of 3 tenants failed.\\n{names[1]}: ")
    assert "Serve all tenants" not in run.output
    assert "reasons.md#invalidinput" in run.output and "reasons.md#invalidinput" in fleet.run("onboard", rc=2).output


def test_a_limit_tags_and_group_variables_hold(fleet, names):
    variables = {"tenant_summary_only": True, "tenant_netbox_defaults": {"description": "of {{ inventory_hostname }}"}}
    inventory = {"tenants": {"hosts": fleet.hosts, "vars": variables}}
    args = ["--limit", ",".join(names[1:]), "--tags", "netbox"]
    run = run_playbook(fleet.lab, "berth.infra.onboard", inventory, args=args)
    assert run.rc == 0 and list(run.recap) == names[1:2], run.output
    assert not fleet.records(names[0]) and not fleet.objects(*names)
    assert all(f"of {name} " in row["description"] for name in names[1:] for [row] in [fleet.rows(name)])


def test_a_plan_is_saved_and_applied(fleet, names):
    path = fleet.folder / "plan.json"
    saved = fleet.run("onboard", "--check", env=STATS, tenant_summary_only=True, tenant_plan_out=path)
    assert artifacts_of(saved).keys() == {"berth_plan", "berth_plan_result"}
    del fleet.hosts[names[2]]
    run = fleet.run("onboard", rc=2, tenant_summary_only=True, tenant_plan=path)
    assert "no longer has" in run.output and all(map(fleet.records, names[:2]))


def test_an_empty_group_and_a_value_that_is_no_boolean_are_reported(fleet, names):
    empty = run_playbook(fleet.lab, "berth.infra.onboard", {"tenants": {"hosts": {}}}, {"tenant_summary_only": True})
    assert empty.rc == 0 and "has no hosts" in empty.output
    assert "tenant_summary_only must be true or false" in fleet.run("onboard", rc=2, tenant_summary_only="y").output
