"""What counts as a finding, and what does not."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest

from ansible_collections.berth.infra.plugins.module_utils._audit import duplicates, findings, netbox, pools
from ansible_collections.berth.infra.plugins.module_utils._audit.duplicates import Holding
from ansible_collections.berth.infra.plugins.module_utils._audit.model import Expiry, Settings, Usage
from ansible_collections.berth.infra.plugins.module_utils._core import addresses
from ansible_collections.berth.infra.plugins.module_utils._core.engine.outcome import Change, Outcome
from ansible_collections.berth.infra.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS, PREFIX, RANGE
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.marks import Mark
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.records import Record
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import Tenant
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant_run import NamedOutcome, TenantRun
from tests.support.audit import NOW, pool


def row(value, claim=None, *, vrf=None, state="live", installation="ours", **fields):
    """A NetBox record; a claim is written tenant/name."""
    kind = RANGE if "-" in value else PREFIX if "/" in value else ADDRESS
    mark = Mark(claim, installation, claim.partition("/")[0], state=state) if claim else ""
    fields |= dict(zip(kind.value_fields, value.split("-"), strict=True))
    fields |= {"vrf": vrf and {"id": vrf, "name": "blue"}, "comments": str(mark), "custom_fields": {"hash": claim}}
    return kind, {"is_pool": False, "status": {"value": "active"}} | fields


def snapshot(*rows):
    records = [Record.of(kind, fields | {"id": n}, "hash") for n, (kind, fields) in enumerate(rows)]
    return netbox.Snapshot(records, [], {"ours"})


def doubled(*rows):
    return [finding.subject for finding in duplicates.in_netbox(list(snapshot(*rows).holdings()), {"a", "b"})]


IP, ANYCAST = "10.0.0.1", {"value": "anycast"}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([row(IP, "a/x"), row(IP, "b/x"), row(IP)], [IP]),
        ([row(IP, "a/x", state="released"), row(IP, "b/x")], [IP]),
        ([row(IP, "a/x", vrf=1), row(IP, vrf=1)], [f"{IP} in VRF blue"]),
        ([row("10.0.0.0/28", "a/x"), row("10.0.0.0/28", "b/x")], ["10.0.0.0/28"]),
        ([row("10.0.0.1-10.0.0.4", "a/x"), row("10.0.0.4-10.0.0.9", "b/x")], ["10.0.0.1-10.0.0.4"]),
        ([row("10.0.0.1-10.0.0.4", "a/x"), row(IP, "b/x")], [IP]),
        ([row("10.0.0.0/24"), row("10.0.0.9", "a/x"), row(IP), row(IP)], [IP]),
        pytest.param([row(IP, "a/x"), row(IP, "a/x")], [], id="the loser of a race"),
        pytest.param([row(IP, "a/x"), row(IP, "b/x", state="unconfirmed")], [], id="unconfirmed"),
        pytest.param([row(IP, "a/x", vrf=1), row(IP, "b/x", vrf=2), row(IP)], [], id="VRFs, even of one name"),
        pytest.param([row(IP, "a/x", role=ANYCAST), row(IP, role=ANYCAST)], [], id="anycast"),
        pytest.param([row(IP, "a/x", installation="other"), row(IP)], [], id="none of ours"),
        pytest.param([row("10.0.0.0/24", "a/x"), row("10.0.0.0/28", "a/y"), row(IP, "a/z")], [], id="own block"),
        pytest.param([row("0.0.0.1", "a/x"), row("::1", "b/x")], [], id="two families"),
    ],
)
def test_duplicates_in_netbox(rows, expected):
    assert doubled(*rows) == expected


def test_a_block_that_is_named_as_a_parent_may_serve_other_tenants():
    block = Holding("prefix", addresses.of_prefix("10.0.0.0/24"), "block", "a", is_parent=True)
    inner = Holding("address", addresses.between(IP, IP), "inner", "b")
    assert list(duplicates.in_netbox([block, inner], {"b"})) == []
    assert len(list(duplicates.in_netbox([replace(block, is_parent=False), inner], {"b"}))) == 1


def test_duplicates_in_pools_span_pools_and_leave_out_pending_addresses():
    stock = [pool("a", "10.0.0.0/24", [1, 2, 2], pending=[2]), pool("b", "10.0.0.0/28", [1, 3])]
    [found] = duplicates.in_pools(holding for each in stock for holding in pools.holdings(each))
    assert found.subject == IP
    assert [name.split()[1] for name in found.objects] == ["a/node-0", "b/node-0"]


@pytest.mark.parametrize(
    ("record", "count"),
    [(row(IP), 1), (row(IP, vrf=1), 0), (row("10.0.0.0/24", "a/x"), 0), (row("10.0.0.0/24", "b/x"), 1)],
)
def test_a_pool_address_is_compared_with_the_global_table(record, count):
    pooled = pools.holdings(pool("a", "10.0.0.0/24", [1], tenant="a"))
    assert len(list(duplicates.between(pooled, snapshot(record).holdings()))) == count


def test_a_parents_usage_counts_each_address_once_and_only_in_its_vrf():
    addresses = [row("10.0.0.0/28"), row(IP, "a/x"), row(IP), row("10.0.0.2", vrf=1), row("10.0.0.5-10.0.0.8", "a/r")]
    blocks = [row("10.0.0.0/8"), row("10.1.0.0/24"), row("10.1.0.0/26", "a/p")]
    found = {usage.name: (usage.used, usage.size) for usage in snapshot(*addresses, *blocks).usage("")}
    assert found == {"10.0.0.0/28": (5, 14), "10.1.0.0/24": (64, 256)}


def test_a_few_networks_cover_any_number_of_spans():
    dice = random.Random(1)
    starts = [(version, dice.getrandbits(bits - 1)) for version, bits in [(4, 32), (6, 128)] * 500]
    spans = {addresses.numbered(version, first, first + dice.randrange(5000)) for version, first in starts}
    networks = [addresses.of_prefix(cidr) for cidr in netbox.cover(spans)]
    assert len(networks) <= 48
    assert all(any(span in network for network in networks) for span in spans)
    assert netbox.cover({addresses.of_prefix("10.1.0.0/22")}) == ["10.1.0.0/22"]
    assert netbox.cover(set()) == []


@pytest.mark.parametrize(
    ("used", "size", "reasons"), [(79, 100, []), (80, 100, ["NearlyFull"]), (0, 0, ["Full"]), (9, 2**64, [])]
)
def test_usage_is_a_finding_from_the_threshold_on(used, size, reasons):
    assert [f.reason for f in findings.nearly_full([Usage("pool", "p", "", size, used)], 80)] == reasons


@pytest.mark.parametrize(("days", "reasons"), [(14.01, []), (14, ["ExpiresSoon"]), (-1, ["Expired"])])
def test_expiry_is_a_finding_within_the_notice(days, reasons):
    expiry = Expiry("a", "token", "tenant_argocd", NOW + timedelta(days=days))
    assert [finding.reason for finding in findings.near_expiry([expiry], NOW, 14)] == reasons


def test_a_tenant_gives_one_finding_for_each_cause_and_drift_names_fields_but_no_values():
    down = Outcome("failed", "Unreachable", "No answer.")
    changes = [
        Change("A", None, {}),
        Change("A", {}, {"status": 1}),
        Change("B", {}, None),
        Change("C", {"spec": {"x": "old", "y": 1}}, {"spec": {"x": "new", "y": 1}}),
    ]
    entries = [
        NamedOutcome("one", down),
        NamedOutcome("two", down),
        NamedOutcome("three", Outcome.ready().after(changes)),
    ]
    assert [(f.kind, f.objects) for f in findings.of_tenant(TenantRun(Tenant("a", "a"), None, entries))] == [
        ("failed", ("one", "two")),
        ("drift", ("A is missing", "B is left over", "C differs in spec.x")),
    ]


def test_a_map_has_a_cell_for_each_address_or_at_most_256():
    small = pool("a", "10.0.0.0/30", [1, 2])
    clash = [list(pools.holdings(small))[1].label]
    assert pools.chart(small, "", clash).cells == ("free", "used", "clash", "free")
    vast = pools.chart(pool("a", "fd00::/64", [1, 2, 2**64 - 1]), "", ())
    assert (vast.cells, vast.per_cell) == (("part", *["free"] * 254, "part"), 2**56)
    assert (vast.held[0], vast.usage.percent) == ("fd00::1 to fd00::2", "<1%")
    blocks = pools.chart(pool("a", "fd00::/55", [0, 1, 2], block=64), "", ())
    assert (blocks.cells[:3], blocks.held) == (("used", "part", "free"), ("fd00::/64 to fd00:0:0:2::/64",))


def test_a_map_lays_ranges_end_to_end_and_leaves_strays_out():
    split = pool("a", "10.0.0.0/24", [5, 20])
    split["ranges"] = [{"first": "10.0.0.1", "last": "10.0.0.2"}, {"first": "10.0.0.20", "last": "10.0.0.21"}]
    split["counts"] = {"total": 4, "free": 3, "out_of_range": 1}
    assert pools.chart(split, "", ()).cells == ("free", "free", "used", "free")


def test_settings_are_read_as_a_survey_gives_them():
    names = ("usage_threshold", "expiry_days", "inventory_is_whole", "report_dir")
    assert Settings.parse(dict.fromkeys(names, "")) == Settings.parse({})
    given = Settings.parse(dict(zip(names, (" 90", "0", "True", "/reports "), strict=True)))
    assert [str(value) for value in vars(given).values()] == ["90", "0", "True", "/reports"]


@pytest.mark.parametrize(
    ("name", "value"),
    [("usage_threshold", 0.8), ("usage_threshold", "101"), ("expiry_days", -1), ("inventory_is_whole", "maybe")],
)
def test_a_bad_setting_is_refused_under_its_variables_name(name, value):
    with pytest.raises(InvalidInput, match=f"^audit_{name} must"):
        Settings.parse({name: value})
