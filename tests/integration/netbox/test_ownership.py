"""Whose record is whose: edits, renames, adoption, VRFs, other installations and netbox-operator."""

import hashlib
from ipaddress import ip_network

import pytest

from ansible_collections.berth.infra.plugins.module_utils._netbox.api import ADDRESSES, PREFIXES, RANGES
from tests.support.netbox import HASH, KINDS, OPERATOR_SIGNATURE, PATHS, VALUE


def place(kind, parent, offset=16):
    """A record's fields, and the options that ask for the same place."""
    start, end = ip_network(parent)[offset], ip_network(parent)[offset + 3]
    return {
        "address": ({"address": f"{start}/24"}, {"address": str(start)}),
        "prefix": ({"prefix": f"{start}/29"}, {"prefix": f"{start}/29"}),
        "range": ({"start_address": f"{start}/24", "end_address": f"{end}/24"}, {"start_address": str(start)}),
    }[kind]


def operator_record(claims, kind, hashed, **fields):
    body = {
        "description": f"{claims.namespace}/a // text{OPERATOR_SIGNATURE}",
        "comments": f"note{OPERATOR_SIGNATURE}",
        "custom_fields": {HASH: hashlib.sha1(f"{claims.namespace}a{hashed}".encode()).hexdigest()},
    }
    return claims.netbox.post(PATHS[kind], body | ({"mark_populated": True} if kind == "range" else {}) | fields)


@pytest.mark.parametrize(("kind", "amount"), [("address", ""), ("prefix", "/29"), ("range", "4")])
def test_the_operators_record_is_restored_without_a_write(claims, kind, amount):
    parent = claims.parent()
    record = operator_record(claims, kind, parent + amount, **place(kind, parent)[0])
    result = claims.ok(kind, parent_prefix=parent, description="text", comments="note")
    assert (result["id"], result[VALUE[kind]], result["changed"]) == (record["id"], record[VALUE[kind]], False)
    assert claims.ok(kind, parent_prefix=parent, part_of="acme")["changed"]
    assert claims.get(kind, record)["description"] == record["description"]
    assert not claims.ok(kind, parent_prefix=parent, part_of="acme")["changed"]


def test_every_spelling_of_a_parent_gives_one_claim(claims):
    parent = claims.parent(64)
    spellings = (f" {parent.upper()} ", parent, parent.replace("::/", "::5/"), ip_network(parent).exploded)
    assert len({claims.ok("address", parent_prefix=spelling)["id"] for spelling in spellings}) == 1
    (record,) = claims.records("address", parent)
    assert record["custom_fields"][HASH] == hashlib.sha1(f"{claims.namespace}a{parent}".encode()).hexdigest()


def test_the_operators_record_from_an_untidy_parent_is_found_and_keeps_its_hash(claims):
    parent = claims.parent(64)
    untidy = ip_network(parent).exploded
    record = operator_record(claims, "address", untidy, address=f"{ip_network(parent)[9]}/128")
    assert claims.ok("address", parent_prefix=untidy, part_of="acme")["id"] == record["id"]
    tidy = claims.ok("address", parent_prefix=parent, part_of="acme")
    assert (tidy["id"], tidy["changed"]) == (record["id"], False)
    assert claims.get("address", record)["custom_fields"][HASH] == record["custom_fields"][HASH]


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_claim_is_refused_until_told_to_keep_or_replace(claims, kind):
    parent, other, tenant = claims.parent(), claims.parent(), claims.named("tenancy/tenants/")["name"]
    first = claims.ok(kind, parent_prefix=parent)
    msg = claims.refused(kind, "ClaimChanged", parent_prefix=parent, tenant=tenant)
    assert "on_change: keep" in msg and "on_change: replace" in msg
    assert claims.ok(kind, parent_prefix=parent, tenant=tenant, on_change="keep")["claims"] == first["claims"]
    assert not claims.ok(kind, parent_prefix=parent, tenant=tenant)["changed"]

    claims.refused(kind, "ClaimChanged", parent_prefix=other, on_change="keep")
    claims.refused(kind, "ParentNotFound", parent_prefix=claims.network(24), on_change="replace")
    assert claims.get(kind, first)["tenant"]["name"] == tenant
    second = claims.ok(kind, parent_prefix=other, on_change="replace")
    assert claims.records(kind, parent) == [] and [r["id"] for r in claims.records(kind, other)] == [second["id"]]


def test_a_renamed_claim_keeps_its_value(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent, description="text")
    renamed = {"name": "b", "previous_name": "a"}
    both = claims.run("address", parent_prefix=parent, description="text", claims=[renamed, {"name": "a"}])["claims"]
    assert [claim["reason"] for claim in both] == ["InvalidInput", "Ready"]
    for changed in (True, False):
        result = claims.ok("address", parent_prefix=parent, description="text", **renamed)
        assert (result["id"], result["changed"]) == (first["id"], changed)
    assert claims.get("address", first)["description"].startswith(f"{claims.namespace}/b // text")
    assert claims.ok("address", parent_prefix=parent)["id"] != first["id"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_value_in_netbox_is_taken_only_with_adopt_and_by_one_claim(claims, kind):
    parent = claims.parent()
    fields, asking = place(kind, parent)
    record = claims.netbox.post(PATHS[kind], fields | {"description": "By hand", "comments": "Keep this"})
    assert "adopt" in claims.refused(kind, "NotOwned", parent_prefix=parent, **asking)
    assert claims.ok(kind, parent_prefix=parent, adopt=True, **asking)["id"] == record["id"]
    plain = claims.ok(kind, parent_prefix=parent)
    assert (plain["id"], plain["changed"]) == (record["id"], False)
    stored = claims.get(kind, record)
    assert "By hand" in stored["description"] and stored["comments"].startswith("Keep this")
    claims.refused(kind, "ValueTaken", name="b", parent_prefix=parent, adopt=True, **asking)

    free_fields, free = place(kind, parent, 64)
    claims.refused(kind, "ClaimChanged", parent_prefix=parent, **free)
    made = claims.ok(kind, name="b", parent_prefix=parent, **free)
    assert made[VALUE[kind]] == free_fields[VALUE[kind]].replace("/24", "/32")
    assert [r["status"]["value"] for r in claims.records(kind, parent)] == ["active", "active"]


def test_another_installation_neither_takes_nor_releases_a_claim(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent, installation="east")
    before = claims.get("address", first)
    assert "east" in claims.refused("address", "NotOwned", parent_prefix=parent, installation="west")
    assert not claims.ok("address", parent_prefix=parent, installation="west", state="absent")["changed"]
    assert claims.ok("address", parent_prefix=claims.parent(), installation="north")["id"] != first["id"]
    assert claims.ok("info", kinds=["address"], installation="west")["claims"] == []
    assert claims.get("address", first) == before
    assert claims.ok("address", parent_prefix=parent, installation="west", adopt=True)["id"] == first["id"]
    claims.refused("address", "NotOwned", parent_prefix=parent, installation="east")


def test_two_claims_with_one_hash_never_share_an_address(claims):
    parent = claims.parent()
    first, second = {"namespace": f"{claims.namespace}b", "name": "c"}, {"name": "bc"}
    served = claims.run("address", parent_prefix=parent, claims=[first, second])["claims"]
    assert [claim["reason"] for claim in served] == ["Ready", "HashCollision"]
    assert not claims.ok("address", parent_prefix=parent, state="absent", adopt=True, **second)["changed"]
    assert [record["id"] for record in claims.records("address", parent)] == [served[0]["id"]]


@pytest.mark.parametrize("kind", KINDS)
def test_overlapping_vrfs_are_kept_apart(claims, kind):
    red, blue = (claims.named("ipam/vrfs/", label) for label in ("red", "blue"))
    parent = claims.parent(vrf=red["id"])
    assert red["name"] in claims.refused(kind, "ParentNotFound", parent_prefix=parent, vrf=blue["name"])
    claims.netbox.post(PATHS["prefix"], {"prefix": parent, "vrf": blue["id"]})
    first = claims.ok(kind, parent_prefix=parent, vrf=blue["name"])
    before = claims.get(kind, first)
    assert first["vrf"] == before["vrf"]["name"] == blue["name"]

    claims.refused(kind, "ClaimChanged", parent_prefix=parent, vrf=red["name"])
    assert not claims.ok(kind, parent_prefix=parent, vrf=red["name"], state="absent")["changed"]
    msg = claims.refused(kind, "ParentAmbiguous", name="b", parent_prefix=parent)
    assert red["name"] in msg and blue["name"] in msg
    assert claims.ok(kind, name="b", parent_prefix=parent, vrf=red["name"])[VALUE[kind]] == first[VALUE[kind]]
    assert claims.get(kind, first) == before


def test_a_prefix_edited_to_another_length_fails_and_allocates_nothing(claims):
    parent = claims.parent()
    first = claims.ok("prefix", parent_prefix=parent, prefix_length=28)
    claims.edit("prefix", first, prefix=first["prefix"].replace("/28", "/27"))
    msg = claims.refused("prefix", "RecordChanged", parent_prefix=parent, prefix_length=28)
    assert "/28" in msg and "/27" in msg and len(claims.records("prefix", parent)) == 1


@pytest.mark.parametrize(("kind", "capability"), list(zip(KINDS, (ADDRESSES, PREFIXES, RANGES), strict=True)))
def test_offboarding_needs_only_the_marks(claims, kind, capability):
    parent = claims.parent()
    items = [{"name": "a"}, {"name": "b", "preserve_in_netbox": True}, {"name": "c", "part_of": "other"}]
    made = claims.ok(kind, parent_prefix=parent, part_of="acme", installation=claims.namespace, claims=items)["claims"]
    context = claims.context(installation=claims.namespace)
    removals = [found.removal for found in capability.owned(context) if found.tenant == "acme"]
    assert [(o.status, len(o.changes)) for o in capability.serve(context, removals)] == [("absent", 1)] * 2
    assert {record["id"] for record in claims.records(kind, parent)} == {made[1]["id"], made[2]["id"]}
    assert [(found.tenant, found.name) for found in capability.owned(context)] == [("other", "c")]
