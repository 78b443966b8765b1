"""The workflows that plan, wait for an approval and apply."""

import json
import re
import subprocess
import sys

import pytest

from tests.integration.awx.jobs import SHOWN_OF_AN_EVENT, TEMPLATES, Finished, key, printed
from tests.integration.awx.workflows import APPROVED, DENIED, WORKFLOWS, nodes_of, run_workflow
from tests.integration.tenants.test_secrecy import credentials, leaks
from tests.lab.common import CHECKOUT


def unpacked_as_the_manual_says(job):
    [program] = re.findall(r"python3 -c '([^']+)'", (CHECKOUT / "docs/how-to/awx.md").read_text())
    detail = json.dumps({"artifacts": job.artifacts})
    return json.loads(subprocess.check_output([sys.executable, "-c", program], input=detail, text=True))


@pytest.mark.parametrize("name", WORKFLOWS)
@pytest.mark.parametrize("plan_status", ["successful", "failed", "error", "canceled"])
@pytest.mark.parametrize("answer", [APPROVED, DENIED], ids=["approved", "denied"])
def test_every_plan_is_put_up_for_approval_and_only_an_approval_leads_to_the_apply(name, plan_status, answer):
    ended = run_workflow(name, lambda *_: Finished(plan_status, []), lambda _: answer)

    assert list(ended) == (["plan", "approve", "apply"] if answer is APPROVED else ["plan", "approve"])


@pytest.mark.parametrize("workflow", WORKFLOWS.values(), ids=list(WORKFLOWS))
def test_both_jobs_are_unsliced_get_the_same_prompts_and_take_no_other(workflow):
    nodes = nodes_of(workflow)
    plan, apply = (TEMPLATES[nodes[step]["unified_job_template"]["name"]] for step in ("plan", "apply"))
    prompts = [{field for field in each if field.startswith("ask_")} for each in (workflow, plan, apply)]

    assert [(job.get("job_type"), job["job_slice_count"]) for job in (plan, apply)] == [("check", 1), (None, 1)]
    assert prompts[0] == prompts[1] == prompts[2] <= {"ask_limit_on_launch", "ask_tags_on_launch"}
    assert nodes["approve"]["related"]["create_approval_template"]["timeout"] == 24 * 3600


def test_an_approved_plan_is_applied_beside_a_tenant_that_failed_and_one_that_changed(awx, fleet, lab):
    names = [fleet.add_small(f"t{number}") for number in range(8)]
    broken = fleet.add_small("broken", tenant_netbox_addresses={"api": {"parent": "nonsense"}})
    edited = fleet.add_small("zz-edited")

    def approve(ended):
        assert not any(fleet.records(name) or fleet.objects(name) for name in names[:2])
        fleet.hosts[edited]["tenant_protected"] = True
        return APPROVED

    ended = run_workflow("Berth onboard reviewed", awx.run_node, approve)

    plan, apply = ended["plan"], ended["apply"]
    assert (plan.status, set(plan.artifacts)) == ("failed", {"berth_plan", "berth_plan_result"})
    assert sum(map(len, printed(plan))) > SHOWN_OF_AN_EVENT >= max(map(len, printed(plan)))
    for name in names:
        address = apply.artifacts[key(name)]["netbox_addresses"]["api"]["address"]
        assert list(fleet.records(name).values()) == [address]
        assert re.search(rf"^{name} .*\n +\+ netbox_addresses.api +{re.escape(address)}\s", plan.output, re.MULTILINE)
    assert apply.status == "failed" and apply.artifacts[key(edited)]["reason"] == "PlanChanged"
    assert not any(fleet.records(name) or fleet.objects(name) for name in (broken, edited))
    saved = unpacked_as_the_manual_says(plan)
    assert {tenant["name"] for tenant in saved["tenants"]} == set(fleet.hosts)
    assert leaks(json.dumps([plan.events, apply.events, saved]), credentials(lab)) == []


@pytest.mark.soak
def test_an_approved_removal_is_applied(awx, fleet):
    leaves, stays = fleet.add_small("leaves"), fleet.add_small("stays")
    address = fleet.serve(leaves)["netbox_addresses"]["api"]["address"]
    fleet.serve(stays)
    before = fleet.state(leaves), fleet.state(stays)

    def approve(ended):
        assert address in ended["plan"].output and fleet.state(leaves) == before[0]
        return APPROVED

    ended = run_workflow("Berth offboard reviewed", awx.run_node, approve, offboard_tenants=leaves)

    assert ended["apply"].status == "successful", ended["apply"].output
    assert fleet.records(leaves) == {} and fleet.state(stays) == before[1]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_an_approval_after_a_cancelled_plan_applies_nothing(awx, fleet, name):
    tenant = fleet.add_small("acme")
    if "offboard" in name:
        fleet.serve(tenant)
    before = fleet.state(tenant)

    def run_job(template, variables):
        return Finished("canceled", []) if template.endswith("plan") else awx.run_node(template, variables)

    apply = run_workflow(name, run_job, lambda _: APPROVED, offboard_tenants=tenant)["apply"]

    assert apply.status == "failed" and "Launch the workflow again" in apply.output
    assert fleet.state(tenant) == before


def test_the_maintaining_template_shows_a_new_tenant_and_makes_nothing(awx, fleet):
    name = fleet.add_small("acme")

    [job] = awx.run("Berth maintain")

    result = job.artifacts[key(name)]
    assert (result["status"], result["reason"], result["changed"]) == ("waiting", "ChangesPending", False)
    assert "not applied" in "\n".join(printed(job)) and fleet.state(name) == ({}, {})
