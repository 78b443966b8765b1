"""Both of a fleet's servers behind proxies, and a run that dies after some writes."""

import threading
import time
from contextlib import ExitStack

import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def short_pauses(monkeypatch):
    sleep = time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: sleep(seconds / 20))


@pytest.fixture(name="servers")
def servers_fixture(fleet):
    with ExitStack() as stack:
        yield Servers(stack.enter_context(Proxy(fleet.management)), stack.enter_context(Proxy(fleet.lab.netbox)))


class Servers:
    def __init__(self, cluster, netbox):
        self._proxies, self._lock = (cluster, netbox), threading.Lock()
        self.via = {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}

    def behind(self, hook):
        """Have `hook` decide the fault of each request, one at a time."""

        def before(request):
            with self._lock:
                return hook(request)

        for proxy in self._proxies:
            proxy.before = before


class Kill:
    """Lets some writes through, loses the last one's reply, and cuts all that follows."""

    def __init__(self, writes):
        self.left = writes

    def __call__(self, request):
        if not self.left:
            return "cut"
        if request.is_write and not request.path.endswith("reviews"):
            self.left -= 1
        return None if self.left else "lose"
