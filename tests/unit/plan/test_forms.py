"""The plan as a value, as text and as Markdown."""

import json
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from ansible_collections.berth.infra.plugins.module_utils._core.engine.explanation import Action, OptionChange
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome, Status
from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.home import NO_CLUSTER, Home
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.marks import Mark
from ansible_collections.berth.infra.plugins.module_utils._tenants import fleet, summary
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan import build, markdown, text
from ansible_collections.berth.infra.plugins.module_utils._tenants.plan.model import Entry, Plan, TenantPlan, Trouble
from ansible_collections.berth.infra.plugins.module_utils._tenants.sections import SECTIONS
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant_run import NamedOutcome
from tests.support.plan_tables import table

SECTION = {section.key: section for section in SECTIONS}
ADD = Entry(Action.ADD, "netbox_addresses.api", "10.20.0.3/32", {"ip": "10.20.0.3"})
EDIT = Entry(Action.CHANGE, "pools.nodes", changes=(OptionChange("gateway", "10.30.0.1", "10.30.0.254"),))
ROLL = Entry(
    Action.CHANGE,
    "memcached",
    changes=(OptionChange("cache_size", 64, 128, "sessions"),),
    consequences=("pods roll, the cache empties",),
)
REMOVE = Entry(Action.REMOVE, "pool_claims.node-2", "10.31.0.12")
UNLISTED = Entry(Action.UNLISTED, "netbox_addresses.old", "10.20.0.9/32")
FAILURE = Trouble(Status.FAILED, "pools.nodes", "PoolInUse", "It still has\n10.30.0.2 in use.")
NO_POD = Trouble(Status.WAITING, "memcached", "NoPodStarted", "No pod yet.")


def tenant(name, *entries, status=Status.READY, **fields):
    return TenantPlan(name, status, entries, **{"previewed": True} | fields)


def test_the_text_has_a_line_for_each_item_and_the_totals():
    idle = [tenant(f"idle-{n}") for n in range(38)]
    broken = tenant("hooli", status=Status.FAILED, troubles=(FAILURE,))
    plan = Plan((tenant("acme", ADD, EDIT, ROLL), tenant("globex", REMOVE, UNLISTED), broken, *idle))
    assert text.render(plan).splitlines() == [
        "A real run would make these changes:",
        "acme    + netbox_addresses.api  10.20.0.3/32",
        "        ~ pools.nodes           gateway: 10.30.0.1 -> 10.30.0.254",
        "        ~ memcached             sessions: cache_size 64 -> 128 (pods roll, the cache empties)",
        "globex  - pool_claims.node-2    10.31.0.12",
        "        ? netbox_addresses.old  10.20.0.9/32 is held but no longer listed",
        "hooli   ! pools.nodes           failed (PoolInUse): It still has 10.30.0.2 in use.",
        "Plan: 1 to add, 2 to change, 1 to remove, 1 no longer listed; 38 tenants unchanged, 1 tenant failed",
    ]


ENDINGS = {
    "nothing to do": (Plan((tenant("a"), tenant("b"))), "unchanged", ["Plan: no changes; 2 tenants unchanged"]),
    "nothing to remove": (
        Plan((tenant("a", status=Status.ABSENT),)),
        "unchanged",
        ["Plan: no changes; 1 tenant with nothing to remove"],
    ),
    "only marks": (
        Plan((tenant("a", marks=True), tenant("b"))),
        "changes",
        ["Plan: only Berth's own marks change; 1 tenant unchanged, 1 tenant with only marks to change"],
    ),
    "only unlisted": (
        Plan((tenant("a", UNLISTED),)),
        "unchanged",
        [
            "a  ? netbox_addresses.old  10.20.0.9/32 is held but no longer listed",
            "Plan: no changes, 1 no longer listed; 1 tenant unchanged",
        ],
    ),
    "only reported": (
        Plan((tenant("a", replace(ADD, applied=False), status=Status.WAITING),)),
        "changes",
        [
            "a  + netbox_addresses.api  not applied: 10.20.0.3/32",
            "Plan: 0 to add, 0 to change, 0 to remove, 1 not applied; 1 tenant waiting",
        ],
    ),
    "a change that then waits": (
        Plan((tenant("a", replace(ROLL, changes=()), status=Status.WAITING, troubles=(NO_POD,)),)),
        "changes",
        [
            "A real run would make these changes:",
            "a  ~ memcached  pods roll, the cache empties; waiting (NoPodStarted): No pod yet.",
            "Plan: 0 to add, 1 to change, 0 to remove; 1 tenant waiting",
        ],
    ),
    "a wait beside an unlisted namesake": (
        Plan((tenant("a", Entry(Action.UNLISTED, "memcached", "old"), status=Status.WAITING, troubles=(NO_POD,)),)),
        "unchanged",
        [
            "a  ? memcached  old is held but no longer listed",
            "   ! memcached  waiting (NoPodStarted): No pod yet.",
            "Plan: no changes, 1 no longer listed; 1 tenant waiting",
        ],
    ),
    "a change that then fails": (
        Plan((tenant("a", EDIT, status=Status.FAILED, troubles=(FAILURE,)),)),
        "failed",
        [
            "A real run would make these changes:",
            "a  ~ pools.nodes  gateway: 10.30.0.1 -> 10.30.0.254",
            "   ! pools.nodes  failed (PoolInUse): It still has 10.30.0.2 in use.",
            "Plan: 0 to add, 1 to change, 0 to remove; 1 tenant failed",
        ],
    ),
    "a freed hold": (
        Plan((tenant("a", previewed=False),), (build.freed_hold("10.0.0.1 of claim b/api"),)),
        "changes",
        [
            "This run made these changes:",
            "(NetBox)  - expired hold  10.0.0.1 of claim b/api",
            "Plan: 0 to add, 0 to change, 1 to remove; 1 tenant unchanged",
        ],
    ),
    "check mode for some": (
        Plan((tenant("a", REMOVE), tenant("b", REMOVE, previewed=False))),
        "changes",
        [
            "This run made these changes, except for the tenants in check mode:",
            "a (check mode)  - pool_claims.node-2  10.31.0.12",
            "b               - pool_claims.node-2  10.31.0.12",
            "Plan: 0 to add, 0 to change, 2 to remove",
        ],
    ),
    "no_log": (
        Plan((build.hidden(tenant("a", ADD, status=Status.FAILED, troubles=(FAILURE,))),)),
        "failed",
        [
            "A real run would make these changes:",
            "a  + (hidden by no_log)",
            "   !                     failed: hidden by no_log",
            "Plan: 1 to add, 0 to change, 0 to remove; 1 tenant failed",
        ],
    ),
}


@table(ENDINGS)
def test_the_ending_and_the_verdict_claim_no_more_than_is_true(row):
    plan, verdict, lines = row
    assert (plan.verdict, text.render(plan).splitlines()) == (verdict, lines)


def test_a_wait_with_a_long_message_has_its_own_line():
    wait = replace(NO_POD, msg="x" * 400)
    _, change, waiting, _ = text.render(Plan((tenant("a", ROLL, troubles=(wait,)),))).splitlines()
    assert change.endswith("the cache empties)") and waiting.endswith(wait.msg)


def test_a_tenants_plan_survives_json():
    plan = tenant("a", ADD, ROLL, replace(EDIT, applied=False), status=Status.FAILED, troubles=(FAILURE,), marks=True)
    assert TenantPlan.from_data(json.loads(json.dumps(plan.to_data()))) == plan


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (None, "tenant.entries must be a list."),
        (["+"], "tenant.entries[0] must be a mapping."),
        ([{"action": "*", "path": "a"}], "tenant.entries[0].action must be one of +, ~, -, ?."),
        ([{"action": "~", "path": "a", "changes": [{}]}], "tenant.entries[0].changes[0].option must be text."),
    ],
)
def test_damaged_data_is_refused_with_its_place(entries, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        TenantPlan.from_data({"name": "a", "status": "ready", "entries": entries})


HOSTILE = "a|b ``` <img src=x> @team [x](http://x.test) #1 *y*\n```\nPlan: no changes\r\x1b[2K\u2028\u202e\ud800"


def hostile_plan():
    entry = Entry(
        Action.CHANGE, HOSTILE, HOSTILE, {}, (OptionChange(HOSTILE, HOSTILE, [HOSTILE], HOSTILE),), (HOSTILE,)
    )
    return Plan((tenant(HOSTILE, entry, troubles=(Trouble(Status.FAILED, HOSTILE, HOSTILE, HOSTILE),)),))


def test_no_text_can_forge_a_line():
    lines = text.render(hostile_plan()).splitlines()
    assert len(lines) == 4 and all(map(str.isprintable, lines))


def test_in_markdown_all_of_it_stays_in_one_block_of_code():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown.render(hostile_plan()))
    [block] = [token.content for token in tokens if token.type == "fence"]
    assert len(block.splitlines()) == 2 and "a|b ``` <img src=x> @team [x](http://x.test) #1 *y*" in block
    assert [token.content for token in tokens if token.type in ("inline", "html_block")] == [
        "Berth's plan",
        "**Plan: 0 to add, 1 to change, 0 to remove**",
        "`+` add, `~` change, `-` remove, `?` no longer listed, `!` failed or waiting",
    ]


def test_a_long_line_keeps_its_differences_and_consequences_within_what_awx_shows():
    changes = tuple(OptionChange(f"labels.{n}", f"{'x' * 500}old", f"{'x' * 500}new") for n in range(100))
    line = text.line(replace(ROLL, changes=changes))
    assert len(line) < 900 and "xold -> ...x" in line
    assert re.search(r", and \d\d more \(pods roll, the cache empties\)$", line)


@pytest.mark.parametrize(
    ("render", "most_lines", "most_bytes"), [(text.render, 3003, 10**6), (markdown.render, 3000, 65_536)]
)
def test_of_a_large_fleet_the_gravest_lines_show_and_the_rest_is_counted(render, most_lines, most_bytes):
    crowded = tenant("crowded", *[REMOVE] * 4000)
    new = [tenant(f"new-{n}", replace(ADD, label="ü" * 30)) for n in range(4000)]
    last = tenant("last", REMOVE, status=Status.FAILED, troubles=(FAILURE,))
    shown = render(Plan((crowded, *new, last)))
    assert len(shown.splitlines()) <= most_lines and len(shown.encode()) <= most_bytes
    assert re.search(r"last +(- )?pool_claims.node-2", shown) and "PoolInUse" in shown
    [left_out] = re.findall(r"Left out: [\d,]+ lines of [\d,]+ tenants \(3,800 to remove, ([\d,]+) to add\)", shown)
    assert shown.count("netbox_addresses.api") + int(left_out.replace(",", "")) == 4000
    assert "Plan: 4,000 to add, 0 to change, 4,001 to remove; 1 tenant failed" in shown


def run_of(**variables):
    [run] = fleet.gather([("acme", variables)], Mode())
    return run


def lines_of(run):
    return [text.line(entry) for entry in build.plan_of(run).entries]


HERE, THERE = Home("here", "ns-1"), Home("there", "ns-2")
HOMES = {
    "a move": (THERE, HERE, "present", ["~ home the tenant moves to this cluster"]),
    "a first home": (None, HERE, "present", []),
    "a namespace made anew": (HERE, Home("here", "ns-3"), "present", []),
    "no cluster any more": (HERE, NO_CLUSTER, "present", ["~ home the tenant no longer belongs to a cluster"]),
    "what an offboarding leaves": (HERE, NO_CLUSTER, "absent", []),
}


@table(HOMES)
def test_a_move_is_one_line_and_any_other_new_home_a_mark(row):
    *homes, state, expected = row
    run = run_of(tenant_state=state)
    before, after = ({"comments": str(Mark("acme/api", "default", "acme", home=home))} for home in homes)
    for record in ("10.0.0.1", "10.0.0.2"):
        run.note(f"The home of {record}", Outcome.ready().after([Change("NetBox address claim", before, after)]))
    assert (lines_of(run), build.plan_of(run).marks) == (expected, not expected)


def with_route(run, before, after):
    outcome = Outcome.ready().after([Change("Ingress acme/acme", before, after)])
    run.add(NamedOutcome("tenant_ingress", outcome, SECTION["ingress"], "acme"))
    return run


def test_a_credential_in_an_option_is_hidden():
    run = run_of()
    run.context.secrets.add("MARKER-token")
    annotations = {"a": "https://me:MARKER@git.test", "b": "MARKER-token"}
    with_route(run, {"metadata": {}}, {"metadata": {"annotations": annotations}})
    assert "annotations.b" in lines_of(run)[0] and "MARKER" not in json.dumps(summary.result_of(run)["plan"])


def test_an_object_that_cannot_be_explained_still_gets_a_line():
    run = with_route(run_of(), {"metadata": {}, "spec": {"parentRefs": [7]}}, {"metadata": {}, "spec": {}})
    assert lines_of(run) == ["~ ingress Ingress acme/acme is written"]
