"""What Berth makes of NetBox's 400 answers."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.answers import Refused
from ansible_collections.berth.infra.plugins.module_utils._netbox.model import refusals

BAD = {"dns_name": ["Invalid."]}
BODIES = {
    "a list by position": ([{}, BAD], 2, {1: BAD}),
    "entries with an index": ({"detail": "1 of 2", "errors": [{"index": 1, "errors": BAD}]}, 2, {1: BAD}),
    "no position": ({"detail": "Refused"}, 2, {}),
    "one entry needs no position": (BAD, 1, {0: BAD}),
    "a list of another length": ([BAD], 2, {}),
}


@pytest.mark.parametrize(("body", "count", "named"), BODIES.values(), ids=list(BODIES))
def test_which_entries_netbox_objects_to(body, count, named):
    assert refusals.by_entry(Refused(400, "", body), count) == named


def test_only_netboxs_own_400_names_an_entry():
    assert refusals.by_entry(RequestFailed(400, ""), 1) == refusals.by_entry(Refused(403, "", BAD), 1) == {}


ERRORS = {
    "a duplicate address": ({"address": ["Duplicate IP address found in global table: 10.0.0.1/32"]}, "taken"),
    "a duplicate prefix": ({"prefix": ["Duplicate prefix found in VRF red: 10.0.0.0/28"]}, "taken"),
    "a range that has landed": ({"address": ["Cannot create IP address 10.0.0.1/32 inside range x."]}, "taken"),
    "overlapping ranges": ({"__all__": ["Defined addresses overlap with range x in VRF None"]}, "taken"),
    "a malformed address": ({"address": ["Cannot create IP address with /0 mask."]}, None),
    "the same words about another field": ({"description": ["Must not overlap."]}, None),
    "no hash field": ({"custom_fields": {"hash": "Unbekannt"}}, "no field"),
    "no hash field, in a sentence": ({"__all__": ["Unknown field name 'hash' in custom field data."]}, "no field"),
    "another field is unknown": ({"custom_fields": {"hash_2": "Custom field 'hash_2' does not exist"}}, None),
    "the hash is not unique": ({"__all__": ["Custom field 'hash' must have a unique value."]}, None),
}


@pytest.mark.parametrize(("errors", "meaning"), ERRORS.values(), ids=list(ERRORS))
def test_what_an_entrys_errors_mean(errors, meaning):
    assert refusals.is_place_taken(errors) == (meaning == "taken")
    assert refusals.lacks_custom_field(errors, "hash") == (meaning == "no field")
