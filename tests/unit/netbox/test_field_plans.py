"""The fields that are written to a record. "mark" is Berth's line in the comments, as in docs/reference/storage.md."""

import pytest

from tests.support.netbox_plans import claim, fields_to_retire, fields_to_write, record

A, WEB = "10.0.0.1", claim()
MARK = "claim=acme/web installation=default"
OURS = {"description": "acme/web // managed by Berth", "mark": MARK, "hash": "the claim's"}
ETH0 = {"name": "eth0", "device": "router"}
EAST, WEST = claim(part_of="acme", cluster="east"), claim(part_of="acme", cluster="west")
UNTIL = "2026-02-01T00:00:00Z"

WRITES = {
    "new": (WEB, None, OURS),
    "a new range is populated": (claim(size=4), None, OURS | {"mark_populated": True}),
    "new, with content": (
        claim(description="API", comments="Ask Ann", tenant="Acme"),
        None,
        OURS
        | {
            "description": "acme/web // API // managed by Berth",
            "comments": "Ask Ann",
            "tenant": "Acme",
            "mark": f"{MARK} set=description,comments",
        },
    ),
    "new, of a protected tenant": (
        EAST | {"protected": True},
        None,
        OURS | {"mark": f"{MARK} tenant=acme home=east/ protected=true"},
    ),
    "right already": (WEB, record(A, WEB), {}),
    "what others set stays": (
        WEB,
        record(A, WEB, dns_name="a.test", comments="Ask Ann", tags=["x"], custom_fields={"rack": "1"}),
        {},
    ),
    "a status set by hand stays": (WEB, record(A, WEB, status="dhcp"), {}),
    "only what differs": (
        claim(dns_name="b.test", interface=ETH0),
        record(A, WEB, dns_name="a.test", interface=ETH0, mark={"set": "dns_name,interface"}),
        {"dns_name": "b.test"},
    ),
    "dropped options are cleared": (
        WEB,
        record(A, WEB, dns_name="a.test", interface=ETH0, mark={"set": "dns_name,interface"}),
        {"dns_name": "", "interface": None, "mark": MARK},
    ),
    "a tag joins those of others": (
        claim(tags=["new"]),
        record(A, WEB, tags=["theirs"]),
        {"tags": ["theirs", "new"], "mark": f"{MARK} set=tag.new"},
    ),
    "a tag is known by its slug too": (
        claim(tags=["prod"]),
        record(A, WEB, tags=["Prod"], mark={"set": "tag.prod"}),
        {},
    ),
    "a dropped tag goes alone": (
        WEB,
        record(A, WEB, tags=["old", "theirs"], mark={"set": "tag.old"}),
        {"tags": ["theirs"], "mark": MARK},
    ),
    "a dropped custom field goes alone": (
        WEB,
        record(A, WEB, custom_fields={"rack": "1", "room": "2"}, mark={"set": "cf.rack"}),
        {"custom_fields": {"rack": None}, "mark": MARK},
    ),
    "a host mask": (claim(mask="host"), record(A, WEB), {"address": f"{A}/32"}),
    "the parent's mask": (claim(mask="parent"), record(A, WEB, address=f"{A}/32"), {"address": f"{A}/24"}),
    "a dropped mask stays": (WEB, record(A, WEB, address=f"{A}/32"), {}),
    "adopting keeps what people wrote": (
        WEB,
        record(A, description="Router", comments="Ask Ann"),
        OURS | {"description": "acme/web // Router // managed by Berth", "comments": "Ask Ann"},
    ),
    "a kept value gets the new hash": (claim(tenant="Acme"), record(A, WEB), {"tenant": "Acme", "hash": "the claim's"}),
    "netbox-operator's wording stays": (WEB, record(A, WEB, by="operator"), {}),
    "netbox-operator's is marked for a tenant": (
        claim(part_of="acme"),
        record(A, WEB, by="operator"),
        {"mark": f"{MARK} tenant=acme"},
    ),
    "a task without part_of keeps tenant and home": (WEB, record(A, EAST | {"protected": True}), {}),
    "a live record keeps its home": (EAST, record(A, WEST), {}),
    "a preserved record comes back in any cluster": (
        EAST,
        record(A, EAST, state="released", mark={"home": "none"}),
        {"mark": f"{MARK} tenant=acme home=east/"},
    ),
    "a held record is active again": (
        WEB,
        record(A, WEB, state="held", mark={"until": UNTIL}),
        {"status": "active", "mark": MARK},
    ),
    "a held record gets its earlier status": (
        WEB,
        record(A, WEB, state="held", mark={"until": UNTIL, "status": "dhcp"}),
        {"status": "dhcp", "mark": MARK},
    ),
}


@pytest.mark.parametrize(("asked", "stored", "written"), WRITES.values(), ids=list(WRITES))
def test_what_a_claim_writes(asked, stored, written):
    assert fields_to_write(asked, stored) == written


HELD = {"status": "deprecated", "mark": f"{MARK} state=held until={UNTIL}"}
UNREACHABLE = {"dns_name": "", "interface": None}
RETIREMENTS = {
    "preserving changes only the mark": (
        "preserve",
        record(A, WEB, comments="Ask Ann", dns_name="a.test"),
        {"mark": f"{MARK} preserve=true state=released", "comments": "Ask Ann"},
    ),
    "netbox-operator's is preserved as it is": ("preserve", record(A, WEB, by="operator"), {}),
    "a held address loses name and interface": (
        "hold",
        record(A, WEB, dns_name="a.test", interface=ETH0),
        HELD | UNREACHABLE,
    ),
    "a held prefix has neither": ("hold", record("10.0.0.0/28", claim(prefix_length=28)), HELD),
    "a hold remembers the status": (
        "hold",
        record(A, WEB, status="dhcp"),
        HELD | UNREACHABLE | {"mark": f"{HELD['mark']} status=dhcp"},
    ),
    "a hold ends preservation": ("hold", record(A, claim(preserve_in_netbox=True)), HELD | UNREACHABLE),
    "netbox-operator's is marked for a hold": ("hold", record(A, WEB, by="operator"), HELD | UNREACHABLE),
    "set aside, it stays held but no claim finds it": (
        "set aside",
        record(A, WEB, state="held", mark={"until": UNTIL, "key": "abc"}),
        {"mark": HELD["mark"], "hash": "no claim's"},
    ),
}


@pytest.mark.parametrize(("how", "stored", "written"), RETIREMENTS.values(), ids=list(RETIREMENTS))
def test_what_keeps_a_released_record_in_netbox(how, stored, written):
    assert fields_to_retire(how, stored) == written
