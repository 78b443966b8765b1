"""What is decided for one address of a recorded pool, and which records count as its own."""

from dataclasses import replace

import pytest
from netaddr import IPAddress, IPNetwork, IPRange

from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError, InvalidInput
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._pool_records import api, plan, spec
from ansible_collections.berth.infra.plugins.module_utils._pool_records.inventory import Inventory, Listing
from ansible_collections.berth.infra.plugins.module_utils._pool_records.model import ownership
from ansible_collections.berth.infra.plugins.module_utils._pool_records.model.record import (
    Entry,
    Holder,
    PoolMark,
    Vrf,
    mark_of,
)
from ansible_collections.berth.infra.plugins.module_utils._pool_records.model.view import Foreign, Goal, Target, View
from ansible_collections.berth.infra.plugins.module_utils._pools import kinds
from ansible_collections.berth.infra.plugins.module_utils._pools.model.occupant import Occupant

GATEWAY, IP = "10.0.0.1", "10.0.0.2"


def parse(**options):
    given = {"name": "nodes", "namespace": "n", "addresses": ["10.0.0.0/24"], "record_in_netbox": True} | options
    return spec.parse(validate(api.POOLS.options, given) | {"installation": "default"})


POOL = parse(gateway="first")
TARGET = Target(POOL.ref, Goal.MIRROR, "acme", layout=POOL.layout, restores=True)


def record(name="a", *, by=None, uid="pool", ip=IP, number=1):
    holder = name and Holder(("n", name), f"uid-{name}", by, "acme" if by == "role" else None)
    mark = PoolMark(POOL.ref, uid, ip, "default", holder, "acme")
    row = {"id": number, "address": f"{ip}/24", "vrf": None, "description": mark.description, "comments": str(mark)}
    return Entry.of(row)


def held(name="a", ip=IP, annotation=None, value="true"):
    metadata = {"name": name, "namespace": "n", "uid": f"uid-{name}", "creationTimestamp": "2000-01-01T00:00:00Z"}
    metadata["annotations"] = {annotation: value} if annotation else {}
    fields = {"address": ip, "prefix": 24, "poolRef": kinds.pool_reference(POOL.ref)}
    return Occupant.of({"metadata": metadata, "spec": fields})


def decided(*facts, ip=IP, listed=None, exists=True, foreign=None, claims=None, **target):
    """`listed` are the tenant's claims, if the role is at work. `foreign` is the id of someone else's record."""
    occupants = [fact for fact in facts if isinstance(fact, Occupant)]
    tenants = {} if listed is None else {"acme": Listing({("n", name): "nodes" for name in listed})}
    view = View(
        target=replace(TARGET, **target),
        installation="default",
        inventory=Inventory(tenants),
        pool={"metadata": {"uid": "pool", "annotations": {spec.ANNOTATION: "{}"}}} if exists else None,
        occupants=occupants,
        addresses={occupant.key: occupant for occupant in occupants},
        claims=claims or {},
        records=[fact for fact in facts if isinstance(fact, Entry)],
        foreign=[Foreign(IPRange(ip, ip), "a router", foreign)] if foreign else [],
    )
    decision = plan.decide(view, IPAddress(ip), kinds.ADDRESS_VERSIONS[0])
    if decision is None or isinstance(decision, BerthError):
        return decision and decision.reason
    change = decision.describe()
    verb = "create" if change.before is None else "delete" if change.after is None else "update"
    return f"{verb} {'address' if change.title.startswith('IPAddress') else 'record'}"


ROLES, OF_GATEWAY = record(by="role"), record(None, ip=GATEWAY, number=5)
CASES = {
    "a given address is recorded": ([held()], {}, "create record"),
    "a pending one is not": ([held(annotation=kinds.PENDING)], {}, None),
    "a true record stays": ([held(), record()], {}, None),
    "a record gets the new pool's uid": ([held(), record(uid="old")], {}, "update record"),
    "a second record goes": ([held(), record(), record(number=2)], {}, "delete record"),
    "an address that was given again changes hands": ([held("b"), record()], {}, "update record"),
    "a Machine's missing address was released": ([record()], {}, "delete record"),
    "a listed claim's is kept": ([ROLES], {"listed": "a"}, None),
    "an unlisted claim's was released": ([ROLES], {"listed": ""}, "delete record"),
    "without the inventory, the role's is kept": ([ROLES], {}, None),
    "a task's is kept": ([record(by="task")], {"listed": ""}, None),
    "a claim has only one address": ([ROLES, held(ip="10.0.0.3")], {"listed": "a"}, "delete record"),
    "a missing pool is restored first": ([record(uid="old")], {"exists": False}, "create address"),
    "so is a new one": ([record(uid="old")], {}, "create address"),
    "and any under tenant_move": ([record()], {"move": True}, "create address"),
    "reconcile only keeps a new pool's record": ([record(uid="old")], {"restores": False}, None),
    "a listed claim's address was given away": ([held("b"), ROLES], {"listed": "a"}, "RecordConflict"),
    "a lost address was given away": ([held("b"), record(uid="old")], {}, "RecordConflict"),
    "NetBox has it for someone else": ([held()], {"foreign": 9}, "RecordConflict"),
    "a late restore gives way": ([held("b"), held(annotation=kinds.RESTORED)], {}, "delete address"),
    "the gateway is recorded": ([], {"ip": GATEWAY}, "create record"),
    "unless NetBox has the router": ([], {"ip": GATEWAY, "foreign": 9}, None),
    "of two records of a gateway the earlier stays": ([OF_GATEWAY], {"ip": GATEWAY, "foreign": 9}, None),
    "and the later goes": ([OF_GATEWAY], {"ip": GATEWAY, "foreign": 2}, "delete record"),
    "a former gateway goes": ([record(None)], {}, "delete record"),
    "turning it off removes all": ([held(), record()], {"goal": Goal.FORGET}, "delete record"),
    "a pool in use keeps its records": ([held(), record()], {"goal": Goal.REMOVE}, None),
    "an empty one loses them": ([ROLES], {"goal": Goal.REMOVE}, "delete record"),
    "unless someone else deleted it": ([ROLES], {"goal": Goal.REMOVE, "is_unasked": True}, None),
}


@pytest.mark.parametrize(("facts", "situation", "expected"), CASES.values(), ids=CASES)
def test_the_next_write(facts, situation, expected):
    assert decided(*facts, **situation) == expected


def test_a_mark_survives_peoples_comments_and_does_not_travel_with_a_copy():
    mark = ROLES.mark
    comments = mark.added_to(replace(mark, uid="old").added_to("Rack 4\r\n") + "\r\nAsk Kim")
    assert "Rack 4" in comments and "Ask Kim" in comments and "uid=old" not in comments
    assert mark_of({"address": f"{IP}/24", "comments": comments}) == mark
    assert mark_of({"address": "10.0.0.3/24", "comments": comments}) is None


def test_a_new_pool_must_still_contain_what_is_recorded():
    target = replace(TARGET, layout=parse(reserve_first=9).layout)
    with pytest.raises(BerthError, match=f"NetBox has {IP} for n/a, and .* would no longer contain it"):
        ownership.own_records(target, None, [record(uid="old")], None)


def test_the_vrf_is_that_of_the_narrowest_prefix_or_of_the_tenants_own():
    blue, red = Vrf(1, "blue"), Vrf(2, "red")
    wide, narrow = IPNetwork("10.0.0.0/8"), IPNetwork("10.0.0.0/24")
    around = [ownership.Prefix(wide, red), ownership.Prefix(narrow, blue)]
    assert ownership.vrf_around(TARGET, [], ()) == Vrf()
    assert ownership.vrf_around(TARGET, around, ()) == blue
    around.append(ownership.Prefix(narrow, red))
    assert ownership.vrf_around(TARGET, around, [(str(narrow), "red")]) == red
    with pytest.raises(BerthError, match=r"several VRFs \(blue, red\). Give the pool netbox_vrf"):
        ownership.vrf_around(TARGET, around, ())


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"addresses": None, "prefixes": ["fd00::/48"]}, "does not go with prefixes"),
        ({"annotations": {spec.ANNOTATION: "{}"}}, "reserved for Berth's own marks"),
        ({"netbox_tenant": "a\0"}, "netbox_tenant is"),
    ],
)
def test_a_mistake_names_its_option(options, phrase):
    with pytest.raises(InvalidInput, match=phrase):
        parse(**options)


@pytest.mark.parametrize("stored", ["", "true", "[]", '{"x": 1}', '{"netbox_vrf": 5}', "[" * 9999])
def test_an_annotation_that_someone_else_wrote_fails_only_its_pool(stored):
    with pytest.raises(BerthError, match="is not Berth's"):
        spec.recording_of(POOL.ref, {"metadata": {"annotations": {spec.ANNOTATION: stored}}})


def test_a_record_follows_a_renamed_claim_only_once_the_old_address_is_gone():
    successor = held("0", annotation=kinds.PREDECESSOR, value="a")  # Its name ranks first.
    metadata = {"name": "0", "namespace": "n", "annotations": {kinds.PREVIOUS_NAME: "a"}}
    renamed = {"listed": "0a", "claims": {("n", "0"): {"metadata": metadata}}}
    assert decided(record(by="role"), held(), successor, **renamed) is None
    assert decided(record(by="role"), held("0"), **renamed) == "update record"
    assert decided(record(by="role"), held("0"), listed="0a") == "RecordConflict"
