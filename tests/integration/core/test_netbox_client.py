"""What NetBox's client sends through pynetbox, and what it makes of the answers."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.netbox import client
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.answers import Refused
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import NetBox
from tests.support.netbox import context_for
from tests.support.netbox_gateway import Gateway, as_netbox

SEEN = {"id": 7, "last_updated": "2026-01-01T01:00:00+01:00"}


def connected(url, token="MARKER", **params):
    return NetBox(context_for(url, token, request_timeout=120, **params))


def test_each_call_is_one_request_and_gives_plain_rows(netbox, network, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    with Gateway(netbox) as gateway:
        api = connected(gateway.url, netbox.token)
        parent = api.post("ipam/prefixes", {"prefix": network(24)})
        available = f"ipam/prefixes/{parent['id']}/available-ips"
        made = api.post(available, [{}, {}, {}])
        [free] = api.available(available, 1)
        listed = list(api.list("ipam/ip-addresses", "id,status", {"parent": parent["prefix"], "vrf": None}))
        changed = api.patch("ipam/ip-addresses", made[0], {"description": "new"})
        with pytest.raises(Refused) as stale:
            api.delete("ipam/ip-addresses", made[0])
        api.delete("ipam/ip-addresses", changed)
    assert listed == [{"id": row["id"], "status": {"value": "active", "label": "Active"}} for row in made]
    assert (type(free), changed["description"], stale.value.reason) == (dict, "new", "Conflict")
    assert " ".join(request.method for request in gateway.requests) == "POST POST GET GET GET PATCH DELETE DELETE"
    assert "vrf" not in gateway.requests[3].query


def test_a_patch_is_sent_as_it_is_and_names_its_version(netbox):
    body = {"custom_fields": {"json": {"id": 1, "more": True}}}
    row = {"id": 7, "tenant": {"id": 1, "url": "http://inner/api/tenancy/tenants/1/"}} | body
    with Gateway(netbox, lambda request: as_netbox(200, row)) as gateway:
        assert (
            connected(f"{gateway.url}/a/prefix/that/only/the/gateway/knows").patch("ipam/prefixes", SEEN, body) == row
        )
    [sent] = gateway.requests
    assert (sent.body, sent.headers["If-Match"]) == (body, 'W/"2026-01-01T00:00:00+00:00"')


def test_check_mode_sends_no_write(netbox):
    with (
        Gateway(netbox) as gateway,
        pytest.raises(RuntimeError, match="Check mode tried to send DELETE ipam/prefixes/7"),
    ):
        connected(gateway.url, check=True).delete("ipam/prefixes", SEEN)
    assert not gateway.requests


def test_a_port_that_is_no_number_is_no_bug():
    with pytest.raises(RequestFailed, match="No answer from"):
        connected("http://127.0.0.1:port").now()
