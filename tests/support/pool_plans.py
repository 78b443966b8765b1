"""Situations for the pool planners in plain words, and their decisions in plain words. No server is involved.

The tables in tests/unit/pools know only the builder's objects and the runners. All that depends on the planners'
signatures is here. A runner plays one round: it reads once, and tells the writes and then the outcome, which is
"look again" where only a new read can show more. Objects are listed oldest first.
"""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.engine import driver
from ansible_collections.berth.infra.plugins.module_utils._core.errors import RequestFailed
from ansible_collections.berth.infra.plugins.module_utils._core.kube import writes
from ansible_collections.berth.infra.plugins.module_utils._core.kube.kinds import LEASE, SERVICE, dig, is_terminating
from ansible_collections.berth.infra.plugins.module_utils._core.kube.marks.ownership import Owner
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._pools import kinds, obstacles, spec
from ansible_collections.berth.infra.plugins.module_utils._pools.cluster.client import IpamClient
from ansible_collections.berth.infra.plugins.module_utils._pools.serve import claims, pools

_NOW = datetime(2026, 1, 1, 12, tzinfo=UTC)
_CLAIM, _ADDRESS, _CLUSTER = kinds.CLAIM_VERSIONS[0], kinds.ADDRESS_VERSIONS[0], kinds.CLUSTER_VERSIONS[0]
_POOL = kinds.POOL_KIND["namespace", "address"]
_FINALIZERS = (kinds.PROTECT_POOL, kinds.PROTECT_ADDRESS, kinds.RELEASE_ADDRESS)
_WARNINGS = {
    "now belongs to the claim": "reservation adopted",
    "controlled by something else": "never released",
    "removed by force": "new address",
    "taken over from": "taken over",
    "may not list Services": "Services unread",
    "to rename, so": "nothing to rename",
    "Adopting": "settings changed",
    "nothing to hand out": "empty",
    "does not contain": "out of range",
    "prefix or gateway differs": "holders keep their settings",
}


# The builder


def _params(options, given):
    return validate(options, {"namespace": "acme", "part_of": "acme", **given}) | {"installation": "default"}


def _pool_spec(options):
    """Unless the options say otherwise, the pool "nodes" hands out 10.0.0.1 to 10.0.0.3."""
    layout = {} if "prefixes" in options else {"addresses": ["10.0.0.1-10.0.0.3"], "prefix": 24}
    return spec.parse_pool(_params(spec.POOL_OPTIONS, {"name": "nodes", **layout, **options}))


def _claim_spec(options):
    if options.get("by_reconcile"):
        return spec.ClaimSpec(("acme", options["name"]), None, present=True)
    return spec.parse_claim(_params(spec.CLAIM_OPTIONS, {"pool": "nodes", **options}))


def _reference(kind, name, uid=None, *, controller=True):
    return {"kind": kind, "name": name, "uid": uid or f"uid-{name}", "controller": controller}


def _stored(ref, body, finalizer=None, *, deleted=None, blocked=False, paused=False):
    """``deleted`` is how many seconds ago. ``blocked`` adds someone else's finalizer."""
    metadata = {"name": ref.name, "namespace": ref.namespace, "uid": f"uid-{ref.name}", **body.get("metadata", {})}
    metadata["finalizers"] = [name for name in (finalizer, blocked and "example.test/backup") if name]
    if deleted is not None:
        metadata["deletionTimestamp"] = clock.stamp(_NOW - timedelta(seconds=deleted))
    if paused:
        metadata["annotations"] = {**metadata.get("annotations", {}), kinds.PAUSED: ""}
    return ref, body | {"metadata": metadata}


def pool(*, marked=True, protected=True, counts=None, stored=None, deleted=None, blocked=False, **options):
    """A pool as ``ip_pool`` left it with these options, or unmarked. ``stored`` is an edit of its spec by hand."""
    parsed = _pool_spec(options)
    body = writes.ensure(parsed.ref, parsed.wanted, None, parsed.owner)[0].body
    body = {"metadata": body["metadata"] if marked else {}, "spec": body["spec"] | (stored or {})}
    if counts:
        body["status"] = {"ipAddresses": dict(zip(("total", "used", "free", "outOfRange"), counts, strict=True))}
    return _stored(parsed.ref, body, protected and kinds.PROTECT_POOL, deleted=deleted, blocked=blocked)


def claim(name="web", *, bound=False, machine=False, protected=True, provider=None, asks=None, **options):
    """A claim as ``ip_pool_claim`` left it with these options, or a Machine's, which has no marks."""
    state = {key: options.pop(key) for key in ("deleted", "blocked", "paused") if key in options}
    parsed = _claim_spec({"name": name, "address": asks, **options})
    ref, pool_ref = _CLAIM.ref(*parsed.key), kinds.pool_reference(parsed.pools[0])
    body = writes.ensure(ref, {"metadata": parsed.metadata}, None, parsed.owner)[0].body
    if machine:
        annotations = parsed.metadata["annotations"]
        body = {"metadata": {"annotations": annotations, "ownerReferences": [_reference("Machine", "m")]}}
    body["spec"] = {"poolRef": pool_ref | ({"kind": provider} if provider else {}), "clusterName": parsed.cluster_name}
    if bound:
        body["status"] = {"addressRef": {"name": name}}
    return _stored(ref, body, protected and kinds.RELEASE_ADDRESS, **state)


def address(ip, name="web", state="confirmed", *, pool="nodes", tenant="acme", succeeds=None, **lifecycle):
    """An IPAddress in one of the states below. Its claim, if it has one, is listed separately."""
    marks = Owner("default", kinds.ADDRESS_COMPONENT, name, tenant).labels
    its_claim, its_pool = _reference(_CLAIM.name, name), _reference(_POOL.name, pool, controller=False)
    pending = {"labels": marks, "annotations": {kinds.PENDING: "true"}}
    metadata, protected = {
        "pending": (pending | {"ownerReferences": [its_claim]}, False),
        "pending for an earlier claim": (pending | {"ownerReferences": [its_claim | {"uid": "earlier"}]}, False),
        "confirmed": ({"labels": marks, "ownerReferences": [its_claim, its_pool]}, True),
        "let go": ({"labels": marks, "ownerReferences": [its_claim, its_pool]}, False),
        "orphaned": ({"labels": marks, "ownerReferences": [its_pool]}, True),
        "restored": ({"labels": marks}, True),
        "reserved": ({}, False),
        "controlled": ({"ownerReferences": [_reference("Gateway", "g")]}, False),
    }[state]
    if succeeds:
        metadata["annotations"] = metadata.get("annotations", {}) | {kinds.PREDECESSOR: succeeds}
    is_block = "/" in ip
    pool_ref = kinds.POOL_KIND["namespace", "prefix" if is_block else "address"].ref("acme", pool)
    first, _, length = ip.partition("/")
    fields = {"address": first, "prefix": int(length or 24), "poolRef": kinds.pool_reference(pool_ref)}
    body = {"metadata": metadata, "spec": fields}
    return _stored(_ADDRESS.ref("acme", name), body, protected and kinds.PROTECT_ADDRESS, **lifecycle)


def served(ip, name="web", **options):
    """A claim with its confirmed address."""
    return [claim(name, bound=True, **options), address(ip, name, tenant=options.get("part_of", "acme"))]


def cluster(name, *, paused=False):
    return _stored(_CLUSTER.ref("acme", name), {"spec": {"paused": paused}})


def load_balancer(ip, *, namespace="acme", deleted=None):
    body = {"spec": {"type": "LoadBalancer", "loadBalancerIP": ip}}
    return _stored(SERVICE.ref(namespace, "lb"), body, deleted=deleted)


def running_provider():
    held = {"holderIdentity": "provider", "renewTime": clock.stamp(_NOW), "leaseDurationSeconds": 15}
    return _stored(LEASE.ref("capi-ipam-in-cluster-system", kinds.PROVIDER_LEASE), {"spec": held})


def without_right_to_list_services():
    return "forbidden", SERVICE


def without_definition_of_addresses():
    return "not served", _ADDRESS


class _Kube:
    """Answers reads from a list of objects. It has no way to write."""

    transport = SimpleNamespace(clock=SimpleNamespace(now=lambda: _NOW))

    def __init__(self, listed):
        self.limits = [entry for entry in listed if isinstance(entry[0], str)]
        self.objects = {}
        for age, (ref, obj) in enumerate(entry for entry in listed if entry not in self.limits):
            created = clock.stamp(_NOW - timedelta(days=1) + timedelta(seconds=age))
            self.objects[ref] = obj | {"metadata": obj["metadata"] | {"creationTimestamp": created}}

    def serves(self, kind):
        return ("not served", kind) not in self.limits

    def lacks_right(self, error, kind, verb):
        return error.status == 403

    def find(self, refs):
        return {ref: self.objects[ref] for ref in refs if ref in self.objects}

    def list(self, kind, fields=None):
        return self.list_in(kind, {ref.namespace for ref in self.objects})

    def list_with_version(self, kind, namespace):
        return self.list_in(kind, [namespace]) if namespace else self.list(kind), None

    def list_in(self, kind, namespaces):
        if namespaces and ("forbidden", kind) in self.limits:
            raise RequestFailed(403, "Forbidden")
        return [obj for ref, obj in self.objects.items() if ref.kind == kind and ref.namespace in namespaces]


class _Context(Context):
    kube = None

    def __init__(self, listed):
        super().__init__({"installation": "default", "request_timeout": 1, "concurrency": 1}, Mode())
        self.kube = _Kube(listed)

    def map(self, work, items):
        return [work(item) for item in items]


class _Client(IpamClient):
    """Tells each write, and answers it as the API server would."""

    def __init__(self, listed):
        super().__init__(_Context(listed))
        self.writes = []

    def send(self, write):
        assert write.seen == self.kube.objects.get(write.ref), "A write must name the version that justified it."
        self.writes.append(_write(write))
        obj = write.predicted or write.seen
        filled = (
            {"deletionTimestamp": clock.stamp(_NOW)} if write.verb == "delete" else {"uid": f"uid-{write.ref.name}"}
        )
        obj = obj | {"metadata": filled | obj["metadata"]}
        self.kube.objects[write.ref] = obj
        if is_terminating(obj) and not obj["metadata"].get("finalizers"):
            del self.kube.objects[write.ref]
        return self.kube.objects.get(write.ref)


# The runners


def _is_protected(obj):
    return any(kinds.has_finalizer(obj, finalizer) for finalizer in _FINALIZERS)


def _address_write(write):
    """Only a write that leaves what the protocol demands is called a proposal, a confirmation or an adoption."""
    after = write.predicted
    owners = {owner["kind"] for owner in after["metadata"].get("ownerReferences", ())}
    is_pending = kinds.is_annotated(after, kinds.PENDING)
    if write.verb == "create" and is_pending and not _is_protected(after) and owners == {_CLAIM.name}:
        predecessor = dig(after, "metadata", "annotations", kinds.PREDECESSOR)
        return f"propose {after['spec']['address']} for {write.ref.name}" + (
            f" after {predecessor}" if predecessor else ""
        )
    if write.verb == "patch" and write.body == {"metadata": {"annotations": {kinds.PREDECESSOR: None}}}:
        return f"unlink address {write.ref.name}"
    if write.verb == "patch" and not is_pending and _is_protected(after) and len(owners) == 2:
        return f"{'confirm' if kinds.is_annotated(write.seen, kinds.PENDING) else 'adopt'} address {write.ref.name}"
    return None


def _status_write(write):
    status = write.body["status"]
    if counts := status.get("ipAddresses"):
        return f"count {counts['used']} of {counts['total']}"
    if dig(status, "addressRef", "name") == write.ref.name:
        return f"bind {write.ref.name}"
    return f"note {status['conditions'][0]['reason']} on {write.ref.name}"


def _write(write):
    """To "protect" an object is to add its finalizer, and to "mark" it is to set labels and annotations."""
    subject = {_CLAIM: f"claim {write.ref.name}", _ADDRESS: f"address {write.ref.name}"}.get(write.ref.kind, "pool")
    if write.verb == "status":
        return _status_write(write)
    if write.verb == "delete":
        return f"delete {subject}"
    if write.ref.kind == _ADDRESS and (told := _address_write(write)):
        return told
    if write.verb == "create":
        return f"create {subject}" if _is_protected(write.predicted) else f"create unprotected {subject}"
    if _is_protected(write.seen) != _is_protected(write.predicted):
        return f"{'unprotect' if _is_protected(write.seen) else 'protect'} {subject}"
    return f"{'edit' if 'spec' in write.body else 'mark'} {subject}"


def _outcome(outcome):
    assert not outcome.traceback, outcome.traceback
    if outcome.reason == "Contended":  # The one round was not enough.
        words = "look again"
    elif outcome.status in ("ready", "absent"):
        words = f"{outcome.status} {outcome.values.get('ip') or ''}".strip()
    else:
        words = f"{outcome.status} {outcome.reason}"
    warnings = (next((said for key, said in _WARNINGS.items() if key in text), text) for text in outcome.warnings)
    return "; ".join([words, *(f"warn: {said}" for said in warnings)])


def _one_round():
    return patch.object(driver, "MOST_ROUNDS", 1)


def serve_claims(items, in_cluster):
    """One round for these items of ``ip_pool_claim``, or with ``by_reconcile`` for claims as they stand."""
    client = _Client(in_cluster)
    batch = claims.ClaimBatch(client, [_claim_spec({"name": "web", **item}) for item in items], counting=False)
    with _one_round():
        batch.run()
    return "; ".join([*client.writes, *map(_outcome, batch.outcomes())])


def serve_refused(in_cluster, error):
    """All rounds for the claim "web" on a server that answers each creation with this error. Also gives those tried."""
    context, tried = _Context(in_cluster), []

    def create(ref, body):
        tried.append(str(ref))
        raise error

    context.kube.create = create
    batch = claims.ClaimBatch(IpamClient(context), [_claim_spec({"name": "web"})], counting=False)
    batch.run()
    return *batch.outcomes(), tried


def serve_pool(options, in_cluster):
    """One round for this item of ``ip_pool``, or with ``by_reconcile`` for the pool as it stands."""
    client = _Client(in_cluster)
    with _one_round():
        if options.get("by_reconcile"):
            ref = _pool_spec({}).ref
            (outcome,) = pools.serve(client, [spec.PoolSpec(ref, None)], client.find([ref]))
        else:
            (outcome,) = pools.converge(client, [_pool_spec(options)])
    return "; ".join([*client.writes, _outcome(outcome)])


def _obstacle(outcome):
    assert not outcome.traceback, outcome.traceback
    return ("none" if outcome.status == "absent" else outcome.reason), outcome.msg


def obstacles_to_claim(in_cluster, **options):
    """The first obstacle to removing the claim "web" with the tenant acme, and the message that names them all."""
    removal = _claim_spec({"name": "web", "state": "absent", **options})
    return _obstacle(*obstacles.of_claims(_Context(in_cluster), [removal]))


def obstacles_to_pool(in_cluster):
    """The same for the pool "nodes"."""
    return _obstacle(*obstacles.of_pools(_Context(in_cluster), [_pool_spec({"state": "absent"})]))
