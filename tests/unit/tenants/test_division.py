"""Which of a tenant's NetBox records belong to the connected cluster."""

from itertools import count

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.home import Identity
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.kinds import ADDRESS
from ansible_collections.berth.infra.plugins.module_utils._netbox.model.records import Record
from ansible_collections.berth.infra.plugins.module_utils._netbox.spec import Claim
from ansible_collections.berth.infra.plugins.module_utils._tenants.homes import Evidence, divide
from ansible_collections.berth.infra.plugins.module_utils._tenants.tenant import parse

HERE = Identity("https://here", {"kube-system": "sys", "acme": "ns"})
CONFINED = Identity("https://here", {"acme": "ns"})
PLACES = ("own", "elsewhere", "doubtful")
IDS = count(1)


def record(name, words):
    number = next(IDS)
    comments = f"berth.infra: claim=acme/{name} installation=default tenant=acme {words}"
    row = {"id": number, "vrf": None, "address": "10.0.0.1/32", "comments": comments, "custom_fields": {"hash": name}}
    return Record.of(ADDRESS, row, "hash")


def places(stored, *, identity=HERE, has_objects=False, cluster_section=True, **variables):
    """The inventory lists the claim `api`, unless the tenant has left it."""
    sections = {"tenant_ingress": {"hostname": "acme.example.test"}} if cluster_section else {}
    tenant = parse("acme", sections | variables)
    claims = [Claim(ADDRESS, "acme", "api", "default", ("api",))] if tenant.listed else []
    records = {name: record(name, words) for name, words in stored.items()}
    division = divide(list(records.values()), Evidence(tenant, claims, identity, has_objects))
    return [place for one in records.values() for place in PLACES if one in getattr(division, place)]


@pytest.mark.parametrize(
    ("words", "situation", "place"),
    [
        ("home=sys/ns", {}, "own"),
        ("home=sys/an-earlier-namespace", {}, "own"),
        ("home=/ns", {}, "own"),
        ("home=sys/ns", {"identity": CONFINED}, "own"),
        ("home=sys/", {"identity": CONFINED}, "elsewhere"),
        ("home=/other", {"identity": CONFINED}, "elsewhere"),
        ("home=other/other", {"has_objects": True}, "elsewhere"),
        ("home=other/other", {"tenant_move": True}, "own"),
        ("home=sys/ns", {"identity": None}, "doubtful"),
        ("home=sys/ns", {"identity": None, "cluster_section": False}, "doubtful"),
        ("home=sys/ns", {"identity": None, "tenant_move": True}, "doubtful"),
        ("home=sys/ns", {"identity": None, "tenant_move": True, "cluster_section": False}, "own"),
        ("home=none", {"identity": None}, "own"),
        ("", {}, "doubtful"),
        ("home=/", {}, "doubtful"),
        ("", {"has_objects": True}, "own"),
        ("", {"tenant_move": True}, "own"),
        ("", {"cluster_section": False}, "own"),
        ("", {"cluster_section": False, "_berth_unlisted": True}, "doubtful"),
        ("state=unconfirmed", {}, "own"),
    ],
)
def test_one_record(words, situation, place):
    assert places({"api": words}, **situation) == [place]


@pytest.mark.parametrize(
    ("stored", "situation", "expected"),
    [
        ({"vip": "home=b/b"}, {"tenant_move": True}, ["elsewhere"]),
        ({"vip": "home=b/b"}, {"tenant_move": True, "_berth_unlisted": True}, ["own"]),
        ({"api": "home=sys/ns", "old": ""}, {}, ["own", "own"]),
        ({"api": "home=sys/ns", "vip": "home=b/b"}, {}, ["own", "elsewhere"]),
        ({"api": "", "vip": "home=b/b", "old": ""}, {"has_objects": True}, ["own", "elsewhere", "elsewhere"]),
        ({"api": "home=sys/ns", "vip": "home=b/b", "old": "home=none"}, {}, ["own", "elsewhere", "elsewhere"]),
        ({"api": "home=sys/ns", "vip": "home=b/b state=held", "old": ""}, {}, ["own", "elsewhere", "own"]),
        ({"api": "home=a/a", "old": "home=a/", "vip": "home=b/b"}, {"tenant_move": True}, ["own", "own", "elsewhere"]),
        ({"api": "home=sys/ns", "vip": "home=b/b"}, {"tenant_move": True}, ["own", "elsewhere"]),
        ({"api": "home=a/a", "vip": "home=b/b"}, {"tenant_move": True, "_berth_unlisted": True}, ["elsewhere"] * 2),
    ],
)
def test_records_of_several_homes(stored, situation, expected):
    assert places(stored, **situation) == expected
