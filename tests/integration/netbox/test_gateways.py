"""Only NetBox's own answer counts."""

import time
from datetime import UTC, datetime, timedelta
from itertools import repeat

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.errors import BerthError
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import NetBox
from tests.support.netbox import context_for
from tests.support.netbox_gateway import JSON, Gateway, as_netbox

STAND_INS = [
    (404, [JSON], b'{"detail": "Not found."}'),
    (200, [("Content-Type", "text/html")], b"<html>Sign in</html>"),
    (200, [JSON], b"{}"),
    (200, [JSON], b"[]"),
    (200, [JSON], b'{"count": 0, "next": null, "previous": null, "results": []}'),
    (204, [], b""),
    (302, [("Location", "/sign-in")], b""),
    (400, [JSON], b'{"address": ["This field is required."]}'),
    (409, [JSON], b'{"detail": "Insufficient resources are available to satisfy the request"}'),
    as_netbox(200, []),
    as_netbox(200, {}),
]


@pytest.fixture(autouse=True)
def _no_pause_between_rounds(monkeypatch):
    monkeypatch.setattr(driver, "back_off", lambda attempt: 0)


def in_turn(when):
    """Each request that `when` accepts gets the next of the stand-ins, as long as one is left."""
    left = list(STAND_INS)
    return left, lambda request: left.pop() if left and when(request) else None


def test_no_stand_in_for_a_read_means_absent_or_leads_to_a_write(claims):
    parent = claims.parent()
    first = claims.ok("address", parent_prefix=parent)
    with Gateway(claims.netbox) as gateway:
        for stand_in in STAND_INS:
            gateway.answer = lambda request, stand_in=stand_in: stand_in
            for state in ("absent", "present"):
                claims.refused("address", "WrongServer", state=state, parent_prefix=parent, netbox_url=gateway.url)
        assert not gateway.writes
    assert claims.get("address", first)


@pytest.mark.parametrize(("method", "state", "kept"), [("DELETE", "absent", 1), ("POST", "present", 0)])
def test_no_stand_in_for_a_write_means_done(claims, method, state, kept):
    parent = claims.parent()
    if kept:
        claims.ok("address", parent_prefix=parent)
    with Gateway(claims.netbox) as gateway:
        left, stand_in = in_turn(lambda request: request.method == method)
        gateway.answer = lambda request: stand_in(request) or (STAND_INS[0] if request.method == method else None)
        while left:
            claims.refused("address", "WrongServer", state=state, parent_prefix=parent, netbox_url=gateway.url)
    assert len(claims.records("address", parent)) == kept


@pytest.mark.parametrize("kind", ["range", "prefix"])
def test_no_stand_in_passes_for_the_barrier(claims, kind):
    parent = claims.parent()
    args = {"parent_prefix": parent} | ({"prefix": parent.replace("/24", "/29")} if kind == "prefix" else {})
    left, stand_in = in_turn(lambda request: request.method == "POST" and isinstance(request.body, dict))
    with Gateway(claims.netbox, stand_in) as gateway:
        for _ in range(2):  # A run gives up after four.
            claims.refused(kind, "WrongServer", netbox_url=gateway.url, **args)
        assert [record["status"]["value"] for record in claims.records(kind, parent)] == ["reserved"]
        gateway.before = lambda request: pytest.fail("confirmed") if left and request.method == "PATCH" else None
        assert claims.ok(kind, netbox_url=gateway.url, **args)["changed"] and not left


def test_the_time_is_netboxs_or_unknown(claims):
    def now(gateway):
        return NetBox(context_for(gateway.url, claims.connection["netbox_token"], request_timeout=120)).now()

    dated = (200, [JSON, ("API-Version", "4.7"), ("Date", "Tue, 01 Jan 2019 00:00:00 GMT")], b"{}")
    with Gateway(claims.netbox, lambda request: dated) as gateway:
        assert timedelta() <= now(gateway) - datetime(2019, 1, 1, tzinfo=UTC) < timedelta(hours=1)
    with Gateway(claims.netbox) as gateway:
        assert abs(now(gateway) - datetime.now(UTC)) < timedelta(hours=1)
    with Gateway(claims.netbox, dropped=["Date"]) as gateway, pytest.raises(BerthError, match="no valid Date"):
        now(gateway)


def drip():
    while True:
        time.sleep(0.1)
        yield b" "


@pytest.mark.parametrize(
    ("status", "body", "timeout", "reason"),
    [
        (200, drip, 1, "ReplyTooSlow"),
        (200, lambda: repeat(b" " * (1 << 20)), 120, "ReplyTooLarge"),
        (302, lambda: repeat(b" " * (1 << 20)), 120, "ReplyTooLarge"),
        (200, lambda: b"[" * 5000, 120, "WrongServer"),
    ],
)
def test_a_reply_without_end_fails_by_name(claims, status, body, timeout, reason):
    headers = [JSON, ("API-Version", "4.7"), ("Location", "/")]
    with Gateway(claims.netbox, lambda request: (status, headers, body())) as gateway:
        claims.refused("address", reason, state="absent", netbox_url=gateway.url, request_timeout=timeout)
