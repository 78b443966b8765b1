"""A fleet that was there before Berth: tenants of mixed origin on a cluster of their own, with some oddities.

Each controller's objects are written as that controller leaves them, with no code of Berth's.
"""

import base64
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from ipaddress import ip_network
from itertools import cycle, islice

from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Mode
from ansible_collections.berth.infra.plugins.modules.installation import MODULE as INSTALLATION
from tests.support import eventually, site
from tests.support.fleet import serve
from tests.support.netbox import HASH, PATHS, TENANTS

ORIGINS = ("hand", "operator", "provider", "arlon", "openstack", "kamaji", "berth")
IPAM = "ipam.cluster.x-k8s.io"
RBAC = "rbac.authorization.k8s.io"
MANAGER = "argocd-manager"
SIGNATURE = " // managed by netbox-operator, please don't edit it in Netbox unless you know what you're doing"
MEMCACHED_IMAGE = "quay.io/podified-antelope-centos9/openstack-memcached:antelope"
_OTHERS_KINDS = (
    ("cluster.x-k8s.io", "v1beta2", "Cluster"),
    ("cluster.x-k8s.io", "v1beta2", "Machine"),
    ("kamaji.clastix.io", "v1alpha1", "TenantControlPlane"),
    ("core.openstack.org", "v1beta1", "OpenStackControlPlane"),
    ("memcached.openstack.org", "v1beta1", "Memcached"),
)
_ROOM = 24  # For tenants that a test adds.
_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_NOT_COMPARED = ("events", "leases", "endpoints", "endpointslices", "componentstatuses")


def _encoded(text):
    return base64.b64encode(text.encode()).decode()


def _owner(obj, controller=True):
    identity = {key: obj["metadata"][key] for key in ("name", "uid")}
    kind = {key: obj[key] for key in ("apiVersion", "kind")}
    return kind | identity | {"controller": controller, "blockOwnerDeletion": True}


@dataclass
class Brownfield:
    """`hosts` is the inventory that a careful person would write: all that can be adopted, with every value pinned."""

    lab: object
    cluster: object
    prefix: str
    doors: list
    origins: dict = field(default_factory=dict)
    hosts: dict = field(default_factory=dict)
    oddities: dict = field(default_factory=dict)
    """For each oddity, the text that names it."""

    def __post_init__(self):
        self.installation, self.argocd = self.prefix, "argocd"
        self._numbers, self._doors, self._tenant_ids, self._records = {}, {}, {}, []
        self.network = ip_network(self.lab.network(19))
        self._apis, self._balancers, self._pods, self._nodes = self.network.subnets(new_prefix=21)
        self.parents = {"address": str(self._apis), "range": str(self._balancers), "prefix": str(self._pods)}

    def connection(self, **changes):
        netbox = {"netbox_url": self.lab.netbox.url, "netbox_token": self.lab.netbox.token, "request_timeout": 120}
        return netbox | {"kubeconfig": self.cluster.config(), "installation": self.installation} | changes

    def environment(self):
        """What points a playbook at this fleet."""
        return {"KUBECONFIG": str(self.cluster.kubeconfig), "BERTH_INSTALLATION": self.installation}

    def named(self, origin):
        return [name for name, its in self.origins.items() if its == origin]

    def objects(self):
        """Every object in the cluster, by path, but for those that Kubernetes keeps rewriting."""
        found = {}
        for collection in self._collections():
            for obj in self.cluster.items(collection):
                found[f"{collection}/{obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"] = obj
        return found

    def records(self):
        """Every NetBox record in the fleet's network, and its NetBox tenants, by URL."""
        netbox, network = self.lab.netbox, str(self.network)
        rows = [
            *netbox.items(PATHS["address"], parent=network),
            *netbox.items(PATHS["range"], parent=network),
            *netbox.items(PATHS["prefix"], within_include=network),
            *netbox.items(TENANTS, name__isw=self.prefix),
        ]
        return {row["url"]: row for row in rows}

    @contextmanager
    def running(self, namespace, lease):
        """While this lasts, a controller holds its leader Lease."""
        site.add_namespace(self.cluster, namespace)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": "manager-0", "leaseDurationSeconds": 1800, "renewTime": now}
        held = self.put("coordination.k8s.io/v1", "Lease", namespace, lease, spec=spec)
        try:
            yield
        finally:
            self.cluster.delete(self.cluster.path(held))

    def put(self, version, kind, namespace, name, *, status=None, metadata=None, **body):
        place = {"name": name, "namespace": namespace} if namespace else {"name": name}
        manifest = {"apiVersion": version, "kind": kind, "metadata": place | (metadata or {}), **body}
        path = self.cluster.path(manifest)
        made = self.cluster.post(path.rpartition("/")[0], manifest)
        return self.cluster.patch(f"{path}/status", {"status": status}) if status else made

    def build(self, size):
        self._prepare()
        self._add_stray_records()
        self.add(*islice(cycle(ORIGINS), size))
        self._add_oddities()

    def add(self, *origins):
        """Make a tenant of each of these origins, and give their variables by name."""
        names = []
        for number, origin in enumerate(origins, len(self.origins)):
            name = f"{self.prefix}-{origin}-{number}"
            self.origins[name], self._numbers[name], self._doors[name] = origin, number, self.doors[number]
            names.append(name)
        tenants = self.lab.netbox.post(TENANTS, [{"name": name, "slug": name} for name in names])
        self._tenant_ids |= {tenant["name"]: tenant["id"] for tenant in tenants}
        with ThreadPoolExecutor(8) as threads:
            hosts = dict(zip(names, threads.map(self._add_tenant, names), strict=True))
        self._write_records()
        results = serve({name: hosts[name] for name in names if self.origins[name] == "berth"}, self.connection())
        assert not any(result["failed"] for result in results.values()), results
        self.hosts |= hosts
        return hosts

    def _collections(self):
        groups = [f"/apis/{group['preferredVersion']['groupVersion']}" for group in self.cluster.get("/apis")["groups"]]
        for root in dict.fromkeys(["/api/v1", *groups, f"/apis/{IPAM}/v1alpha2"]):
            for kind in self.cluster.get(root)["resources"]:
                if "list" in kind["verbs"] and kind["name"] not in _NOT_COMPARED:
                    yield f"{root}/{kind['name']}"

    def _prepare(self):
        result = INSTALLATION.execute(self.connection(), Mode())
        assert not result.get("failed"), result
        for kind in _OTHERS_KINDS:
            site.add_definition(self.cluster, *kind)
        site.add_namespace(self.cluster, self.argocd)
        self.lab.netbox.post(PATHS["prefix"], [{"prefix": parent} for parent in self.parents.values()])
        self._add_manager("kube-system", None)

    def _add_tenant(self, name):
        origin = self.origins[name]
        site.add_namespace(self.cluster, name)
        if origin != "kamaji":
            self.put("cluster.x-k8s.io/v1beta2", "Cluster", name, name, spec={})
            self.cluster.apply(site.kubeconfig_secret(name, name, self.cluster.config(server=self._doors[name])))
        return getattr(self, f"_by_{origin}")(name)

    # Each of these makes one tenant's objects, and gives its variables.

    def _by_hand(self, name):
        self._add_load_balancer(name)
        self._add_manager(name, name)
        hostname = self._add_ingress(name, annotations={"nginx.ingress.kubernetes.io/ssl-passthrough": "true"})
        ingress = {"hostname": f"{hostname}:443", "service": {"name": name, "port": 6443}}
        argocd = self._add_entry(name, f"{name}-cluster", name, f"{MANAGER}-long-lived-token", namespaces=name)
        return {
            **self._hand_made_records(name, "address", "prefix", "range"),
            **self._add_pool(name),
            "tenant_ingress": ingress | {"ingress_class_name": "nginx", "passthrough": "nginx"},
            "tenant_argocd": argocd | {"system_namespace": name, "namespaces": [name]},
        }

    def _by_operator(self, name):
        self._add_load_balancer(name)
        variables = {}
        for kind in PATHS:
            section, claim, value, options = self._values(name, kind)
            self._records.append((kind, self._operators_record(name, claim, kind, value, options), name))
            variables[section] = {claim: options}
        return variables

    def _by_provider(self, name):
        variables = self._add_pool(name)
        machine = self.put("cluster.x-k8s.io/v1beta2", "Machine", name, "worker-0", spec={})
        self._add_claim(name, "worker-0-eth0", self._subnet(name)[4], ownerReferences=[_owner(machine)])
        return variables

    def _by_arlon(self, name):
        spec = {"clusterName": name, "kubeconfigSecretName": f"{name}-kubeconfig", "kubeconfigSecretKeyName": "value"}
        status = {"state": "complete", "message": "cluster registration successful"}
        metadata = {"finalizers": ["clusterregistration.core.arlon.io"]}
        self.put("core.arlon.io/v1", "ClusterRegistration", name, name, spec=spec, status=status, metadata=metadata)
        number, managed = self._numbers[name], {"managed-by": "argocd.argoproj.io"}
        secret = f"cluster-127.0.0.1-{1000000000 + number}"
        return {"tenant_argocd": self._add_entry(name, secret, "kube-system", f"{MANAGER}-token-{number:05}", managed)}

    def _by_openstack(self, name):
        """`memcached` is the control plane's. Someone has added `sessions`, which only infra-operator serves."""
        spec = {"memcached": {"enabled": True, "templates": {"memcached": {"replicas": 1}}}}
        plane = self.put("core.openstack.org/v1beta1", "OpenStackControlPlane", name, "openstack", spec=spec)
        self._add_memcached(name, "memcached", ownerReferences=[_owner(plane)])
        resources = {section: {"memory": "512Mi"} for section in ("requests", "limits")}
        self._add_memcached(name, "sessions", {"cacheSize": 256, "resources": resources})
        sessions = {"cache_size": 256, "max_connections": 8192, "image": MEMCACHED_IMAGE, "resources": resources}
        return {"tenant_memcached": {"backend": "operator", "instances": {"sessions": sessions}}}

    def _by_kamaji(self, name):
        ingress = {"hostname": f"{name}.k8s.example.test:443", "ingressClassName": "nginx"}
        spec = {"controlPlane": {"ingress": ingress}, "networkProfile": {"port": 6443}}
        plane = self.put("kamaji.clastix.io/v1alpha1", "TenantControlPlane", name, name, spec=spec)
        config = {"admin.conf": _encoded(json.dumps(self.cluster.config(cert=True, server=self._doors[name])))}
        owned = {"ownerReferences": [_owner(plane)]}
        self.put("v1", "Secret", name, f"{name}-admin-kubeconfig", data=config, metadata=owned)
        self._add_load_balancer(name, **owned)
        labels = {"project": "kamaji", "name": name, "component": "ingress"}
        self._add_ingress(name, labels={f"kamaji.clastix.io/{key}": value for key, value in labels.items()}, **owned)
        return self._hand_made_records(name, "address")

    def _by_berth(self, name):
        subnet = self._subnet(name)
        kubeconfig = {"kubeconfig_secret": {"name": f"{name}-kubeconfig"}, "argocd_namespace": self.argocd}
        section, claim, _, options = self._values(name, "address")
        return {
            section: {claim: options},
            "tenant_pools": {"nodes": {"addresses": [str(subnet)], "prefix": 28, "gateway": str(subnet[1])}},
            "tenant_pool_claims": {"node-0": {"pool": "nodes", "address": str(subnet[2])}},
            "tenant_ingress": {
                "hostname": f"{name}.k8s.example.test:443",
                "service": {"name": name},
                "ingress_class_name": "nginx",
            },
            "tenant_argocd": kubeconfig | {"system_namespace": name, "namespaces": [name]},
            "tenant_memcached": {"backend": "native", "instances": {"sessions": {"replicas": 2}}},
        }

    # NetBox

    def _api(self, name):
        return self._apis[10 + self._numbers[name]]

    def _values(self, name, kind):
        """A tenant's section, claim, record and options for one kind."""
        number, options = self._numbers[name], {"parent_prefix": self.parents[kind], "tenant": name}
        if kind == "address":
            api = self._api(name)
            return "tenant_netbox_addresses", "api", {"address": f"{api}/32"}, options | {"address": str(api)}
        if kind == "prefix":
            value = {"prefix": f"{self._pods[16 * number]}/28"}
            return "tenant_netbox_prefixes", "pods", value, options | value
        start = self._balancers[8 * (number + 1)]
        value = {"start_address": f"{start}/32", "end_address": f"{start + 3}/32", "mark_populated": True}
        return "tenant_netbox_ranges", "lb", value, options | {"start_address": str(start), "size": 4}

    def _hand_made_records(self, name, *kinds):
        variables = {}
        for kind in kinds:
            section, claim, value, options = self._values(name, kind)
            row = value | {"tenant": self._tenant_ids[name], "description": claim, "comments": "Ticket 4711"}
            if kind == "address":
                row |= {"address": f"{self._api(name)}/21", "dns_name": f"api.{name}.example.test"}
            self._records.append((kind, row, None))
            variables[section] = {claim: options}
        return variables

    def _operators_record(self, namespace, claim, kind, value, options):
        tenant = options.get("tenant", "")
        rest = {"address": tenant, "prefix": f"/28{tenant}", "range": f"{tenant}4"}[kind]
        restoration = hashlib.sha1(f"{namespace}{claim}{options['parent_prefix']}{rest}".encode()).hexdigest()
        return value | {
            "tenant": self._tenant_ids.get(tenant),
            "description": f"{namespace}/{claim} // {SIGNATURE}",
            "comments": SIGNATURE,
            "custom_fields": {HASH: restoration},
        }

    def _write_records(self):
        for kind, path in PATHS.items():
            due = [(row, operators) for its, row, operators in self._records if its == kind]
            rows = self.lab.netbox.post(path, [row for row, _ in due]) if due else []
            for row, (_, name) in zip(rows, due, strict=True):
                if name:
                    self._add_resources(name, kind, row)
        self._records.clear()

    def _add_resources(self, name, kind, row):
        """netbox-operator's claim for a record, and its child."""
        child, amount, fields = {
            "address": ("IpAddress", {}, {"ipAddress": "address"}),
            "prefix": ("Prefix", {"prefixLength": "/28"}, {"prefix": "prefix"}),
            "range": ("IpRange", {"size": 4}, {"startAddress": "start_address", "endAddress": "end_address"}),
        }[kind]
        claim, value = self._values(name, kind)[1], {ours: row[theirs] for ours, theirs in fields.items()}
        spec = {"parentPrefix": self.parents[kind], "tenant": name} | amount
        parent = self.put("netbox.dev/v1", f"{child}Claim", name, claim, spec=spec, status=value)
        metadata = {"ownerReferences": [_owner(parent)], "finalizers": [f"{child.lower()}.netbox.dev/finalizer"]}
        spec = value | {"tenant": name, "customFields": {HASH: row["custom_fields"][HASH]}}
        self.put("netbox.dev/v1", child, name, claim, spec=spec, status={"id": row["id"]}, metadata=metadata)

    # Kubernetes

    def _subnet(self, name):
        return ip_network(f"{self._nodes[16 * self._numbers[name]]}/28")

    def _add_load_balancer(self, name, **metadata):
        spec = {"type": "LoadBalancer", "loadBalancerIP": str(self._api(name)), "ports": [{"port": 6443}]}
        self.put("v1", "Service", name, name, spec=spec | {"allocateLoadBalancerNodePorts": False}, metadata=metadata)

    def _add_ingress(self, name, **metadata):
        hostname, backend = f"{name}.k8s.example.test", {"service": {"name": name, "port": {"number": 6443}}}
        rule = {"host": hostname, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
        spec = {"ingressClassName": "nginx", "rules": [rule]}
        self.put("networking.k8s.io/v1", "Ingress", name, name, spec=spec, metadata=metadata)
        return hostname

    def _add_pool(self, name):
        """A pool and two claims that someone applied, and that the provider has served."""
        subnet = self._subnet(name)
        spec = {"addresses": [f"{subnet[2]}-{subnet[14]}"], "prefix": 28, "gateway": str(subnet[1])}
        used = 3 if self.origins[name] == "provider" else 2
        status = {"ipAddresses": {"total": 13, "used": used, "free": 13 - used, "outOfRange": 0}}
        metadata = {"finalizers": [f"{IPAM}/ProtectPool"], "labels": {"team": "platform"}}
        self.put(f"{IPAM}/v1alpha2", "InClusterIPPool", name, "nodes", spec=spec, status=status, metadata=metadata)
        claims = {f"node-{n}": self._add_claim(name, f"node-{n}", subnet[2 + n]) for n in range(2)}
        return {"tenant_pools": {"nodes": spec}, "tenant_pool_claims": claims}

    def _add_claim(self, namespace, name, address, **metadata):
        pool = self.cluster.get(f"/apis/{IPAM}/v1alpha2/namespaces/{namespace}/inclusterippools/nodes")
        spec = {"poolRef": {"apiGroup": IPAM, "kind": "InClusterIPPool", "name": "nodes"}}
        metadata["finalizers"] = [f"{IPAM}/ReleaseAddress"]
        version, status = f"{IPAM}/v1beta2", {"addressRef": {"name": name}}
        claim = self.put(version, "IPAddressClaim", namespace, name, spec=spec, status=status, metadata=metadata)
        spec |= {"claimRef": {"name": name}, "address": str(address), "prefix": 28, "gateway": pool["spec"]["gateway"]}
        metadata = {"finalizers": [f"{IPAM}/ProtectAddress"], "ownerReferences": [_owner(claim), _owner(pool, False)]}
        self.put(version, "IPAddress", namespace, name, spec=spec, metadata=metadata)
        return {"pool": "nodes", "address": str(address)}

    def _add_manager(self, system_namespace, scope):
        """What `argocd cluster add` makes. The fleet's cluster also stands in for each tenant's own."""
        kind = "Role" if scope else "ClusterRole"
        rules = [_EVERYTHING] if scope else [_EVERYTHING, {"nonResourceURLs": ["*"], "verbs": ["*"]}]
        role = {"apiGroup": RBAC, "kind": kind, "name": f"{MANAGER}-role"}
        subjects = [{"kind": "ServiceAccount", "name": MANAGER, "namespace": system_namespace}]
        self.put("v1", "ServiceAccount", system_namespace, MANAGER)
        self.put(f"{RBAC}/v1", kind, scope, role["name"], rules=rules)
        self.put(f"{RBAC}/v1", f"{kind}Binding", scope, f"{MANAGER}-role-binding", roleRef=role, subjects=subjects)

    def _add_entry(self, name, secret, system_namespace, token_secret, annotations=None, **settings):
        metadata = {"annotations": {"kubernetes.io/service-account.name": MANAGER}}
        kind = "kubernetes.io/service-account-token"
        path = self.cluster.path(self.put("v1", "Secret", system_namespace, token_secret, type=kind, metadata=metadata))
        token = base64.b64decode(eventually(lambda: self.cluster.get(path).get("data", {}).get("token"))).decode()
        config = {"bearerToken": token, "tlsClientConfig": {"insecure": False, "caData": _encoded(self.cluster.ca_pem)}}
        data = {"name": name, "server": self._doors[name], "config": json.dumps(config)} | settings
        metadata = {"labels": {"argocd.argoproj.io/secret-type": "cluster"}, "annotations": annotations}
        self.put("v1", "Secret", self.argocd, secret, stringData=data, metadata=metadata)
        return {"kubeconfig_secret": {"name": f"{name}-kubeconfig"}, "argocd_namespace": self.argocd}

    def _add_memcached(self, namespace, name, settings=None, **metadata):
        """A Memcached that is ready, and infra-operator's workload for it."""
        spec = {"replicas": 1, "containerImage": MEMCACHED_IMAGE, "cacheSize": 9932, "maxConn": 8192} | (settings or {})
        status = {"observedGeneration": 1, "readyCount": 1, "conditions": [{"type": "Ready", "status": "True"}]}
        body = {"apiVersion": "memcached.openstack.org/v1beta1", "kind": "Memcached", "spec": spec, "status": status}
        body["metadata"] = {"name": name, "namespace": namespace} | metadata
        owned = {"ownerReferences": [_owner(self.cluster.post(self.cluster.path(body).rpartition("/")[0], body))]}
        labels = {"app": name, "service": name, "cr": name, "owner": "infra-operator"}
        ports = [{"name": "memcached-tls", "port": 11212}, {"name": "memcached", "port": 11211}]
        service = {"clusterIP": "None", "selector": {"app": name, "service": name}, "ports": ports}
        self.put("v1", "Service", namespace, name, spec=service, metadata=owned | {"labels": labels})
        pod = {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "memcached", "image": MEMCACHED_IMAGE}]},
        }
        workload = {"replicas": 1, "serviceName": name, "selector": {"matchLabels": labels}, "template": pod}
        self.put("apps/v1", "StatefulSet", namespace, name, spec=workload, metadata=owned)

    # Oddities

    def _add_stray_records(self):
        """The operator has preserved the address of a tenant that is long gone."""
        address, options = self._apis[1000], {"parent_prefix": self.parents["address"]}
        row = self._operators_record(f"{self.prefix}-gone", "api", "address", {"address": f"{address}/32"}, options)
        self._records.append(("address", row, None))
        self.oddities["a record with no tenant"] = str(address)

    def _add_oddities(self):
        """Someone has given a second claim an address in use, and has excluded another that is in use."""
        twice, edited = self.named("hand")[0], self.named("provider")[0]
        address = self.hosts[twice]["tenant_pool_claims"].pop("node-1")["address"]
        self._add_claim(twice, "node-9", address)
        path = f"/apis/{IPAM}/v1alpha2/namespaces/{twice}/inclusterippools/nodes"
        self.cluster.patch(f"{path}/status", {"status": {"ipAddresses": {"used": 3, "free": 10}}})
        self.oddities["an address used twice"] = address

        excluded, subnet = str(self._subnet(edited)[4]), self._subnet(edited)
        path = f"/apis/{IPAM}/v1alpha2/namespaces/{edited}/inclusterippools/nodes"
        self.cluster.patch(path, {"spec": {"excludedAddresses": [excluded, f"{subnet[13]}-{subnet[14]}"]}})
        counts = {"total": 10, "used": 3, "free": 7, "outOfRange": 1}
        pool = self.cluster.patch(f"{path}/status", {"status": {"ipAddresses": counts}})
        self.hosts[edited]["tenant_pools"]["nodes"]["excluded_addresses"] = pool["spec"]["excludedAddresses"]
        self.oddities["a hand-edited pool"] = excluded


@contextmanager
def brownfield(lab, prefix, size=40):
    """A fleet of this many tenants, at least one of each origin, whose names start with `prefix`."""
    with lab.scratch_cluster() as cluster, lab.doors(cluster, size + _ROOM) as doors:
        fleet = Brownfield(lab, cluster, prefix, list(doors))
        fleet.build(size)
        yield fleet
