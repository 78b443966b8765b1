"""Accounts that may only read, with the rights that docs/reference/permissions.md names."""

from tests.support.netbox import _kept_token

POOLS = ["inclusterippools", "globalinclusterippools", "inclusterprefixpools", "globalinclusterprefixpools"]
FOR_WHOIS = {"ipam.cluster.x-k8s.io": [*POOLS, "ipaddresses"]}
FOR_THE_LOOKUP = {
    "": ["namespaces", "configmaps", "secrets", "services", "serviceaccounts"],
    "ipam.cluster.x-k8s.io": [*POOLS, "ipaddresses", "ipaddressclaims"],
    "networking.k8s.io": ["ingresses"],
    "traefik.io": ["ingressroutetcps"],
    "gateway.networking.k8s.io": ["tlsroutes", "gateways"],
    "apps": ["statefulsets"],
    "policy": ["poddisruptionbudgets"],
    "memcached.openstack.org": ["memcacheds"],
    "cert-manager.io": ["certificates"],
}


def cluster_reader(cluster, name="lookup", kinds=FOR_THE_LOOKUP):
    rules = [{"apiGroups": [group], "resources": plurals, "verbs": ["list"]} for group, plurals in kinds.items()]
    return cluster.account(name, rules)


def netbox_reader(lab):
    kinds = ["ipam.ipaddress", "ipam.iprange", "ipam.prefix", "ipam.vrf"]
    return _kept_token(lab.netbox, "reader", [{"object_types": kinds, "actions": ["view"]}])
