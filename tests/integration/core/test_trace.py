"""Each request has a line in the trace, and no line has a secret."""

import re
import socket

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.http import retry
from ansible_collections.berth.infra.plugins.module_utils._core.http.endpoint import Endpoint
from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import SECRET
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.client import NetBox
from ansible_collections.berth.infra.plugins.module_utils._core.netbox.connection import NETBOX_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from tests.support.impostor import impostor, reply
from tests.support.proxy import Proxy


class Traced(Context):
    def __init__(self, **params):
        self.said = []
        super().__init__(validate(COMMON_OPTIONS | KUBE_OPTIONS | NETBOX_OPTIONS, params), Mode(trace=self.said.append))

    @property
    def lines(self):
        """Without the time, which each must end with."""
        return [re.fullmatch(r"(.*) after \d+ ms", line)[1] for line in self.said]


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(retry, "back_off", lambda attempt: 0)


def test_each_try_shows_with_its_status_or_failure_and_without_its_body(management, namespace):
    with Proxy(management) as proxy:
        context = Traced(kubeconfig=proxy.kubeconfig)
        context.kube.create(SECRET.ref(namespace, "key"), {"stringData": {"key": "MARKER"}})
        proxy.fail(1, 503)
        proxy.fail(2, "cut")
        list(context.kube.list(SECRET, namespace, selector="a!=b"))
    url = f"{proxy.url}/api/v1/namespaces/{namespace}/secrets"
    read = f"GET {url}?limit=500&labelSelector=a!=b"
    assert context.lines == [f"POST {url}: 201", f"{read}: 503", f"{read}: Unreachable", f"{read}: 200"]


def test_a_watch_shows_when_it_starts_and_when_it_ends(management, namespace):
    context = Traced(kubeconfig=management.config())
    list(context.kube.watch(SECRET, namespace, "0", 1))
    assert [line.rpartition(": ")[2] for line in context.lines] == ["200", "ended"]
    assert all("/secrets?watch=true&" in line for line in context.lines)


def test_any_endpoint_is_traced_without_the_query_in_its_own_url(management):
    context = Traced()
    with impostor(management, lambda method, path: reply({})) as url:
        transport = context.transport(Endpoint(f"{url}/hub?signature=MARKER", token="MARKER-token", of_tenant=True))
        transport.request("GET", "/api/v1/clusters", query={"name": "MARKER-token\n"})
    assert context.lines == [f"GET {url}/hub/api/v1/clusters?name=******** : 200"]


def test_netbox_is_traced_and_a_long_query_is_cut(netbox):
    with Proxy(netbox) as proxy:
        context = Traced(netbox_url=proxy.url, netbox_token=netbox.token, request_timeout=120)
        proxy.fail(1, 429)
        list(NetBox(context).list_by("extras/tags", "id", "name", [f"none-{number}" for number in range(60)]))
    assert [line.rpartition("...: ")[2] for line in context.lines] == ["429", "200"]
    assert all(line.startswith(f"GET {proxy.url}/api/extras/tags/?name=none-0&") for line in context.lines)
    assert max(map(len, context.lines)) < 400


def test_a_netbox_that_does_not_answer_is_traced():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        context = Traced(netbox_url=url, netbox_token="MARKER")
        with pytest.raises(RequestFailed):
            NetBox(context).post("ipam/prefixes", {"description": "MARKER"})
    assert context.lines == [f"POST {url}/api/ipam/prefixes/: Unreachable"]
