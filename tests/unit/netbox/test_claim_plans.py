"""What a claim does about the records that NetBox has. Each row: the claim, the records oldest first, the decision.

"delete" removes a record that was never reported. "release" removes one that was, after a check that it is unused.
"""

import pytest

from tests.support.netbox_plans import claim, decide, record

A, B, C = "10.0.0.1", "10.0.0.2", "10.0.0.3"
RUN, NEXT_RUN = "10.0.0.1-10.0.0.4", "10.0.0.5-10.0.0.8"
FAR, FAR_PARENT = "10.9.0.1", "10.9.0.0/24"
WEB, RANGE, PREFIX = claim(), claim(size=4), claim(prefix_length=28)
IN_FAR_PARENT = claim(parent_prefix=FAR_PARENT)
SELECTED = claim(prefix_length=28, parent_prefix=None, parent_prefix_selector={"family": "IPv4"})
EAST, WEST = claim(part_of="acme", cluster="east"), claim(part_of="acme", cluster="west")


def table(rows):
    return pytest.mark.parametrize(("asked", "found", "decision"), rows.values(), ids=list(rows))


def gone(**options):
    return claim(state="absent", **options)


CLAIMS = {
    "no record": (WEB, [], "create"),
    "its record": (WEB, [record(A, WEB)], f"keep {A}"),
    "netbox-operator's record of the claim": (WEB, [record(A, WEB, by="operator")], f"keep {A}"),
    "a preserved record comes back": (WEB, [record(A, WEB, state="released")], f"keep {A}"),
    "a held record comes back": (WEB, [record(A, WEB, state="held")], f"keep {A}"),
    "moved out of the parent by hand": (WEB, [record(FAR, WEB)], f"keep {FAR}; warn: outside the parent"),
    "unconfirmed is not yet reported": (RANGE, [record(RUN, RANGE, state="unconfirmed")], f"confirm {RUN}"),
    "unconfirmed at another value": (claim(address=B), [record(A, WEB, state="unconfirmed")], f"delete {A}; create"),
    "prefix resized by hand": (PREFIX, [record("10.0.0.0/27", PREFIX)], "fail RecordChanged"),
    "range resized by hand": (RANGE, [record("10.0.0.1-10.0.0.9", RANGE)], "fail RecordChanged"),
    "asks for the value that it has": (claim(address=A), [record(A, WEB)], f"keep {A}"),
    "asks for another value": (claim(address=B), [record(A, WEB)], "fail ClaimChanged"),
    "asks for another value than its held one": (
        claim(address=B),
        [record(A, WEB, state="held")],
        f"set aside {A}; create",
    ),
}

OWNERS = {
    "another installation's": (WEB, [record(A, claim(installation="lab"))], "fail NotOwned"),
    "another installation's, adopted": (
        claim(adopt=True),
        [record(A, claim(installation="lab"))],
        f"keep {A}; warn: taken over",
    ),
    "another tenant's": (claim(part_of="acme"), [record(A, claim(part_of="globex"))], "fail NotOwned"),
    "a task without part_of serves a tenant's": (WEB, [record(A, claim(part_of="acme"))], f"keep {A}"),
    "a tenant takes one without a tenant": (claim(part_of="acme"), [record(A, WEB)], f"keep {A}"),
    "adopting its own is silent": (claim(adopt=True), [record(A, WEB)], f"keep {A}"),
    "two names with one hash, even with adopt": (
        claim(adopt=True),
        [record(A, claim("eb", namespace="acmew"))],
        "fail HashCollision",
    ),
    "one hash with a claim of netbox-operator's": (
        WEB,
        [record(A, claim("eb", namespace="acmew"), by="operator")],
        "fail HashCollision",
    ),
    "the tenant's home is this cluster": (EAST, [record(A, EAST)], f"keep {A}"),
    "another cluster's, even with adopt": (EAST | {"adopt": True}, [record(A, WEST)], "fail WrongCluster"),
    "the tenant has moved here": (EAST | {"moved_from": "west"}, [record(A, WEST)], f"keep {A}"),
}

TWINS = {
    "the lowest id wins, not the lowest address": (WEB, [record(B, WEB), record(A, WEB)], f"delete {A}; keep {B}"),
    "losers go highest id first": (
        WEB,
        [record(A, WEB), record(B, WEB), record(C, WEB)],
        f"delete {C}; delete {B}; keep {A}",
    ),
    "confirmed beats an older unconfirmed": (
        RANGE,
        [record(RUN, RANGE, state="unconfirmed"), record(NEXT_RUN, RANGE)],
        f"delete {RUN}; keep {NEXT_RUN}",
    ),
    "the older of two unconfirmed goes on": (
        RANGE,
        [record(RUN, RANGE, state="unconfirmed"), record(NEXT_RUN, RANGE, state="unconfirmed")],
        f"delete {NEXT_RUN}; confirm {RUN}",
    ),
    "either of two confirmed ranges may be in use": (
        RANGE,
        [record(RUN, RANGE), record(NEXT_RUN, RANGE)],
        "fail DuplicateHash",
    ),
    "another VRF's is no twin": (WEB, [record(A, WEB, vrf="red"), record(B, WEB, vrf="blue")], f"keep {A} in VRF red"),
    "vrf picks the record": (
        claim(vrf="blue"),
        [record(A, WEB, vrf="red"), record(B, WEB, vrf="blue")],
        f"keep {B} in VRF blue",
    ),
    "a selector's twin may be in any VRF": (
        SELECTED,
        [record("10.0.0.0/28", SELECTED), record("10.9.0.0/28", SELECTED, vrf="red")],
        "delete 10.9.0.0/28 in VRF red; keep 10.0.0.0/28",
    ),
    "another installation's twin stays": (WEB, [record(A, WEB), record(B, claim(installation="lab"))], f"keep {A}"),
    "it lost to another installation": (
        WEB,
        [record(A, claim(installation="lab")), record(B, WEB)],
        f"delete {B}; fail NotOwned",
    ),
}

EDITS = {
    "parent": (WEB, [record(FAR, IN_FAR_PARENT)], "fail ClaimChanged"),
    "tenant": (claim(tenant="Acme"), [record(A, WEB)], "fail ClaimChanged"),
    "VRF": (claim(vrf="red"), [record(A, WEB)], "fail ClaimChanged"),
    "size": (claim(size=8), [record(RUN, RANGE)], "fail ClaimChanged"),
    "keep, in a wider parent": (claim(parent_prefix="10.0.0.0/16", on_change="keep"), [record(A, WEB)], f"keep {A}"),
    "keep, outside the parent": (claim(on_change="keep"), [record(FAR, IN_FAR_PARENT)], "fail ClaimChanged"),
    "keep, in another VRF": (claim(vrf="red", on_change="keep"), [record(A, WEB)], "fail ClaimChanged"),
    "keep, of another size": (claim(size=8, on_change="keep"), [record(RUN, RANGE)], "fail ClaimChanged"),
    "naming the value is as good as keep": (claim(tenant="Acme", address=A), [record(A, WEB)], f"keep {A}"),
    "replace": (claim(on_change="replace"), [record(FAR, IN_FAR_PARENT)], f"create; later release {FAR}"),
    "replace, with both values": (
        claim(on_change="replace"),
        [record(FAR, IN_FAR_PARENT), record(A, WEB)],
        f"release {FAR}; keep {A}",
    ),
    "replace, with a hold": (
        claim(on_change="replace", release_after="14d"),
        [record(FAR, IN_FAR_PARENT), record(A, WEB)],
        f"hold {FAR}; keep {A}",
    ),
    "replace waits for the new value to be confirmed": (
        claim(on_change="replace"),
        [record(FAR, IN_FAR_PARENT), record(A, WEB, state="unconfirmed")],
        f"confirm {A}",
    ),
    "only replace gives up the other value": (WEB, [record(FAR, IN_FAR_PARENT), record(A, WEB)], f"keep {A}"),
    "an unconfirmed earlier value binds nothing": (
        WEB,
        [record(FAR, IN_FAR_PARENT, state="unconfirmed")],
        f"delete {FAR}; create",
    ),
    "a preserved earlier value binds nothing": (WEB, [record(FAR, IN_FAR_PARENT, state="released")], "create"),
    "another installation's namesake binds nothing": (
        WEB,
        [record(FAR, IN_FAR_PARENT | {"installation": "lab"})],
        "create",
    ),
    "back at the settings of a held value": (
        WEB,
        [record(A, WEB, state="held"), record(FAR, IN_FAR_PARENT)],
        "fail ClaimChanged",
    ),
    "back at the settings of a held value, with replace": (
        claim(on_change="replace"),
        [record(A, WEB, state="held"), record(FAR, IN_FAR_PARENT)],
        f"release {FAR}; keep {A}",
    ),
}

RENAMED, OLD = claim(previous_name="old"), claim("old")
RENAMING = {
    "takes the earlier name's value": (RENAMED, [record(A, OLD)], f"keep {A}"),
    "already done": (RENAMED, [record(A, WEB)], f"keep {A}"),
    "neither name has a value": (RENAMED, [], "create"),
    "both names have a value": (RENAMED, [record(A, OLD), record(B, WEB)], f"keep {B}; warn: earlier name has its own"),
    "replace spares the earlier name's own value": (
        RENAMED | {"on_change": "replace"},
        [record(A, OLD), record(B, WEB)],
        f"keep {B}; warn: earlier name has its own",
    ),
    "the earlier name's was never confirmed": (RENAMED, [record(A, OLD, state="unconfirmed")], f"delete {A}; create"),
    "the earlier name is another installation's": (
        RENAMED,
        [record(A, OLD | {"installation": "lab"})],
        "fail NotOwned",
    ),
    "together with an edit": (RENAMED | {"tenant": "Acme"}, [record(A, OLD)], "fail ClaimChanged"),
}

PRESERVED = claim(preserve_in_netbox=True)
RELEASES = {
    "no record": (gone(), [], "absent"),
    "its record": (gone(), [record(A, WEB)], f"release {A}; absent"),
    "the name is enough": (gone(parent_prefix=None), [record(A, WEB)], f"release {A}; absent"),
    "netbox-operator's record": (gone(), [record(A, WEB, by="operator")], f"release {A}; absent"),
    "the winner goes last": (
        gone(),
        [record(A, WEB), record(B, WEB), record(C, WEB)],
        f"delete {C}; delete {B}; release {A}; absent",
    ),
    "only in the given VRF": (
        gone(vrf="red"),
        [record(A, WEB), record(B, WEB, vrf="red")],
        f"release {B} in VRF red; absent",
    ),
    "under both names": (
        gone(previous_name="old"),
        [record(A, OLD), record(B, WEB)],
        f"release {B}; release {A}; absent",
    ),
    "another installation's stays": (gone(), [record(A, claim(installation="lab"))], "absent; warn: not released"),
    "another installation's, with adopt": (
        gone(adopt=True),
        [record(A, claim(installation="lab"))],
        f"release {A}; absent",
    ),
    "another cluster's stays, even with adopt": (
        gone(**EAST, adopt=True),
        [record(A, WEST)],
        "absent; warn: not released",
    ),
    "preserved by the option": (gone(preserve_in_netbox=True), [record(A, WEB)], f"preserve {A}; absent"),
    "preserved by its mark": (gone(), [record(A, PRESERVED)], f"preserve {A}; absent"),
    "preserved already": (gone(), [record(A, PRESERVED, state="released")], "absent"),
    "the option overrules the mark": (gone(preserve_in_netbox=False), [record(A, PRESERVED)], f"release {A}; absent"),
    "a loser is not preserved": (
        gone(),
        [record(A, PRESERVED), record(B, PRESERVED)],
        f"delete {B}; preserve {A}; absent",
    ),
    "netbox-operator's is preserved unmarked": (
        gone(preserve_in_netbox=True),
        [record(A, WEB, by="operator")],
        "absent",
    ),
    "held": (gone(release_after="14d"), [record(A, WEB)], f"hold {A}; absent"),
    "preserving beats holding": (gone(release_after="14d"), [record(A, PRESERVED)], f"preserve {A}; absent"),
    "unconfirmed is not held": (
        gone(release_after="14d"),
        [record(A, WEB, state="unconfirmed")],
        f"delete {A}; absent",
    ),
    "a second release does not end a hold": (gone(), [record(A, WEB, state="held")], f"still held {A}; absent"),
    "a second release does not extend a hold": (
        gone(release_after="30d"),
        [record(A, WEB, state="held")],
        f"still held {A}; absent",
    ),
}


@table(CLAIMS)
def test_a_claim_and_its_record(asked, found, decision):
    assert decide(asked, found) == decision


@table(OWNERS)
def test_a_claim_touches_only_what_is_its_own(asked, found, decision):
    assert decide(asked, found) == decision


@table(TWINS)
def test_one_of_several_records_with_one_hash_wins(asked, found, decision):
    assert decide(asked, found) == decision


@table(EDITS)
def test_an_edited_claim_follows_on_change(asked, found, decision):
    assert decide(asked, found) == decision


@table(RENAMING)
def test_a_renamed_claim(asked, found, decision):
    assert decide(asked, found) == decision


@table(RELEASES)
def test_a_release(asked, found, decision):
    assert decide(asked, found) == decision
