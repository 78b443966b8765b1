"""A tenant whose pool is recorded in NetBox, and a look at both systems that does not use Berth's code."""

import re
import secrets
from ipaddress import ip_network

import pytest

from tests.support import site
from tests.support.fleet import serve
from tests.support.netbox import least_token
from tests.support.pools import Yard, is_pending
from tests.support.reconcile import reconcile

ADDRESSES = "ipam/ip-addresses/"
KINDS = ("InClusterIPPool", "IPAddressClaim", "IPAddress")


def recorded(netbox, namespace):
    """Each address that NetBox has for the namespace's pool `nodes`, with the name of its claim, or "gateway"."""
    rows = netbox.items(ADDRESSES, description__isw=f"Berth pool {namespace}/nodes:")
    found = {row["address"].partition("/")[0]: re.split("[ /]", row["description"])[-1] for row in rows}
    assert len(found) == len(rows), f"an address is recorded twice: {rows}"
    return found


def ready(result):
    assert result["status"] in ("ready", "absent") and not result.get("failed"), result["msg"]
    return result


class Recorded:
    """The tenant is named after its namespace. Its installation is its own, so it meets no other test's records."""

    def __init__(self, yard, netbox, cidr):
        self.yard, self.netbox, self.name, self.network = yard, netbox, yard.namespace, ip_network(cidr)
        self.in_netbox = {"netbox_url": netbox.url, "netbox_token": least_token(netbox), "request_timeout": 120}
        self.in_netbox["installation"] = f"records-{secrets.token_hex(4)}"
        self.connection = self.in_netbox | {"kubeconfig": yard.kubeconfig}
        self.pool = {"addresses": [cidr], "gateway": "first", "record_in_netbox": True}

    def ip(self, number):
        return str(self.network[number])

    def hosts(self, claims):
        sections = {"tenant_pools": {"nodes": self.pool}, "tenant_pool_claims": {c: {"pool": "nodes"} for c in claims}}
        return {self.name: sections}

    def onboard(self, claims="ab", via=None, **options):
        return serve(self.hosts(claims), self.connection | (via or {}), **options)[self.name]

    def offboard(self, claims="ab", via=None, listed=True, **options):
        hosts = self.hosts(claims) if listed else {self.name: {"_berth_unlisted": True}}
        return serve(hosts, self.connection | (via or {}), tenant_state="absent", **options)[self.name]

    def reconcile(self, via=None, **options):
        connection = self.connection | (via or {})
        kinds = ["IPAddressClaim", "InClusterIPPool"]
        return reconcile(connection.pop("kubeconfig"), kinds=kinds, namespaces=[self.name], **connection, **options)

    def pool_task(self, **args):
        return self.yard.pool(**{"prefix": None} | self.in_netbox | self.pool | args)

    def claim_task(self, name, **args):
        return self.yard.claim(name, **self.in_netbox | args)

    def give_as_the_provider(self, name, number):
        claim = self.yard.make_claim(name, finalizers=["ipam.cluster.x-k8s.io/ReleaseAddress"])
        owner = {key: claim[key] for key in ("apiVersion", "kind")} | {"name": name, "uid": claim["metadata"]["uid"]}
        self.yard.make_address(name, self.ip(number), ownerReferences=[owner | {"controller": True}])

    def lose(self, *names):
        """These claims vanish with their addresses. Without names, so do all, and the pool."""
        for kind in reversed(KINDS[1:] if names else KINDS):  # An owner goes last, or the garbage collector races us.
            for name in names or self.yard.all(kind):
                self.yard.force_out(kind, name)

    def _numbered(self, holders):
        return {int(ip_network(ip)[0]) - int(self.network[0]): name for ip, name in holders.items()}

    @property
    def records(self):
        """What NetBox has, by the address's number within the network."""
        return self._numbered(recorded(self.netbox, self.name))

    @property
    def given(self):
        """What the pool has given, in the same form."""
        confirmed = {name: each for name, each in self.yard.all("IPAddress").items() if not is_pending(each)}
        found = {address["spec"]["address"]: name for name, address in confirmed.items()}
        assert len(found) == len(confirmed), "an address is given twice"
        return self._numbered(found)

    def rows(self):
        return self.netbox.items(ADDRESSES, parent=str(self.network))


@pytest.fixture(name="tenant")
def tenant_fixture(prepared, management):
    with Yard(management) as yard:
        cidr = prepared.network(28)
        site.add_parent(prepared.netbox, cidr)
        yield Recorded(yard, prepared.netbox, cidr)
