"""Made-up pools and audits, for tests of the reports."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network
from pathlib import Path

from ansible_collections.berth.infra.plugins.module_utils._audit import duplicates, findings, pools
from ansible_collections.berth.infra.plugins.module_utils._audit.model import (
    Audit,
    Expiry,
    Finding,
    Server,
    Settings,
    Usage,
)

NOW = datetime(2030, 5, 4, 3, 2, tzinfo=UTC)
MARKUP = '<i id=users>R&D "west"</i> {{ 6 * 7 }} \\ \n\x1b[31mö'
CLUSTER, NETBOX = "https://management.example.test:6443", "https://netbox.example.test"


def pool(namespace, cidr, held=(), *, block=None, pending=(), tenant=None):
    """As ``read_pools`` gives it. ``held`` counts slots from the network's start."""
    network = ip_network(cidr)
    step = 1 << 128 - block if block else 1
    total, length = network.num_addresses // step, block or network.prefixlen
    ips = [(slot, ip_address(network[0] + slot * step)) for slot in held]
    return {
        "name": "nodes",
        "namespace": namespace,
        "kind": "InClusterPrefixPool" if block else "InClusterIPPool",
        "type": "prefix" if block else "address",
        "part_of": tenant,
        "paused": False,
        "error": None,
        "overlap": None,
        "prefix_length": length,
        "ranges": [{"first": str(network[0]), "last": str(network[-1])}],
        "counts": {"total": total, "used": len(ips), "free": total - len(set(held)), "out_of_range": 0},
        "holders": [
            {
                "name": f"node-{n}",
                "namespace": namespace,
                "ip": str(ip),
                "address": f"{ip}/{length}",
                "pending": n in pending,
            }
            for n, (_, ip) in enumerate(ips)
        ],
    }


def clean(folder="."):
    audit = Audit(Settings(80, 14, False, Path(folder)), NOW, ["acme", "globex", "initech"], 3, ["default"])
    audit.servers = [Server("Kubernetes", CLUSTER, "checked"), Server("NetBox", NETBOX, "checked")]
    return audit


def troubled(folder=".", more=0):
    """Findings of most kinds, with markup wherever a user's text can stand, and ``more`` tenants that drift."""
    audit = clean(folder)
    stock = [
        pool("acme", "10.30.0.0/24", [*range(2, 90), *range(100, 130), 17], tenant="acme"),
        pool("globex", "2001:db8:30::/64", range(16, 40), tenant="globex"),
        pool("initech", "10.31.0.0/27", range(29), tenant="initech"),
        pool("pods", "2001:db8:6400::/54", range(301), block=64),
        *(pool(f"t{n}", f"10.{64 + n // 256}.{n % 256}.0/24", range(0, n % 40, 2)) for n in range(more)),
    ]
    audit.tenants += [MARKUP, *(f"t{n}" for n in range(more))]
    audit.findings += duplicates.in_pools(pools.holdings(stock[0]))
    audit.maps = [pools.chart(each, CLUSTER, audit.findings[0].objects) for each in stock]
    audit.usage = [each.usage for each in audit.maps]
    audit.usage += [
        Usage("prefix", "10.20.0.0/22", NETBOX, 1022, 1022, vrf=MARKUP),
        Usage("prefix", "2001:db8:20::/64", NETBOX, 2**64 - 1, 3),
    ]
    audit.expiries = [
        Expiry("acme", "certificate", "tenant_memcached", NOW + timedelta(days=9)),
        Expiry("globex", "token", "tenant_argocd", NOW + timedelta(days=200)),
    ]
    missing = tuple(f"Service acme/cache-{n} is missing" for n in range(7))
    audit.findings += [
        Finding("failed", "InvalidInput", MARKUP, MARKUP, (MARKUP,), (MARKUP, "x" * 200)),
        *findings.near_expiry(audit.expiries, NOW, 14),
        *findings.nearly_full(audit.usage, 80),
        *(
            Finding("drift", "Drift", tenant, "A run of onboard would make changes.", (tenant,), missing)
            for tenant in ("acme", *audit.tenants[4:])
        ),
    ]
    return audit
