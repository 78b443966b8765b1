"""Tenants' items in the management cluster, by their marks, from one list of each kind.

A list that fails raises. Nothing is read in its place, as that could only show a part of what a tenant has.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from .._argocd import api as argocd
from .._argocd.backends.rest import url_of as argocd_url
from .._argocd.backends.secret import entry_of
from .._argocd.entry import values_of
from .._argocd.spec import COMPONENT as ARGOCD
from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.errors import BerthError
from .._core.home import Identity
from .._core.kube import writes
from .._core.kube.kinds import NAMESPACE, SECRET, Kind, Obj, Ref, dig, is_terminating
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner
from .._core.kube.shapes import Required, check_shape
from .._core.reasons import Reason
from .._core.task.context import Context
from .._ingress import kinds as routes
from .._ingress import report as route_report
from .._ingress.manifests import hosts_of
from .._ingress.spec import Parent, Route, Spec
from .._memcached import info as memcached
from .._memcached.kinds import COMPONENT as MEMCACHED
from .._memcached.reasons import MemcachedReason
from .._memcached.report import RETURNS as MEMCACHED_RETURNS
from .._outputs.spec import COMPONENT as OUTPUTS
from .._outputs.spec import CONFIG_MAP
from .._pools import kinds as ipam
from .._pools.cluster.client import IpamClient
from .._pools.kinds import Key
from .._pools.model.occupancy import by_pool
from .._pools.model.occupant import Occupant
from .._tenants import namespaces
from .model import Found
from .reasons import LookupReason

_MOST_NAMED = 20  # Up to this many tenants are named in a selector. For more, all tenants' objects are read.
_SET_REASONS = {str(reason): reason for reason in (*Reason, *MemcachedReason)}
_PARENTS = {"spec": {"parentRefs": [{"name": Required(str), "namespace": str, "sectionName": str}]}}


class Cluster:
    """Its lists have all objects of the named tenants, and may have others'."""

    def __init__(self, context: Context, tenants: Collection[str]) -> None:
        self._context, self._kube = context, context.kube
        is_few = len(tenants) <= _MOST_NAMED
        self._of_tenants = f"{ownership.TENANT} in ({','.join(sorted(tenants))})" if is_few else ownership.TENANT
        self._namespaces = list(self._kube.list(NAMESPACE, metadata_only=True))

    @cached_property
    def identity(self) -> Identity:
        uids = {obj["metadata"]["name"]: obj["metadata"]["uid"] for obj in self._namespaces}
        return Identity(self._kube.transport.endpoint.server, uids)

    @cached_property
    def made_namespaces(self) -> dict[str, list[str]]:
        """The namespaces that Berth made, by tenant."""
        made: dict[str, list[str]] = {}
        ours = (self._context.installation, namespaces.COMPONENT)
        for obj in self._namespaces:
            owner = Owner.of(obj)
            if owner and owner.tenant and (owner.installation, owner.component) == ours and not is_terminating(obj):
                made.setdefault(owner.tenant, []).append(obj["metadata"]["name"])
        return made

    def read(self, section: Section) -> list[Found]:
        """A section without a reader here has its items' names, and no values."""
        readers = {
            "pools": self._pools,
            "pool_claims": self._pool_claims,
            "ingress": self._ingresses,
            "outputs": self._outputs,
            "argocd": self._argocd,
            "memcached": self._memcached,
        }
        if section.key in readers:
            return list(readers[section.key]())
        owned = section.capability.owned(self._context)
        return [
            Found(each.tenant, each.namespace, each.name, Outcome.ready(namespace=each.namespace)) for each in owned
        ]

    def _selector(self, component: str) -> str:
        return f"{ownership.selector(self._context.installation, component)},{self._of_tenants}"

    def _listed(self, kind: Kind, selector: str | None = None) -> Iterator[Obj]:
        """A kind that is not installed is not asked for: the server would first demand the right to it."""
        return self._kube.list(kind, selector=selector) if self._kube.serves(kind) else iter(())

    def _marked(self, kind: Kind, component: str) -> Iterator[tuple[Owner, Ref, Obj]]:
        for obj in self._listed(kind, self._selector(component)):
            if owner := Owner.of(obj):
                yield owner, kind.ref_of(obj), obj

    @cached_property
    def _occupants(self) -> dict[Key, Occupant]:
        """All IPAddresses, as Machines' have no marks and count too."""
        listed = map(Occupant.of, self._listed(IpamClient(self._context).address_kind))
        return {occupant.key: occupant for occupant in listed}

    def _pools(self) -> Iterator[Found]:
        marked = [each for kind in ipam.POOL_KINDS for each in self._marked(kind, ipam.POOL_COMPONENT)]
        occupancies = by_pool({ref: pool for _, ref, pool in marked}, self._occupants.values())
        for owner, ref, pool in marked:
            place = {"namespace": ref.namespace or None, "kind": ref.kind.name}
            layout = occupancies[ref].layout
            if isinstance(layout, BerthError):
                outcome = Outcome.of(layout, **place)
            else:
                counts = occupancies[ref].counts
                outcome = Outcome.ready(**place, counts=counts, gateway=layout.gateway, prefix_length=layout.prefix)
            yield _found(owner, ref, pool, outcome)

    def _pool_claims(self) -> Iterator[Found]:
        """The claims, and the addresses that are kept for a claim that is gone."""
        claimed = set()
        for owner, ref, claim in self._marked(IpamClient(self._context).claim_kind, ipam.CLAIM_COMPONENT):
            claimed.add(ipam.key_of(claim))
            yield _found(owner, ref, claim, _claim(claim, self._occupants.get(ipam.key_of(claim))))
        ours = (self._context.installation, ipam.ADDRESS_COMPONENT)
        for key, occupant in self._occupants.items():
            marks = Owner.of(occupant.obj)
            if key in claimed or occupant.is_pending or occupant.obj["metadata"].get("ownerReferences"):
                continue
            if marks and marks.tenant and (marks.installation, marks.component) == ours:
                values = {"namespace": key[0], "pool": occupant.pool.name if occupant.pool else None, **occupant.values}
                yield Found(marks.tenant, *key, _unfinished("The address is kept, but its claim is gone.", values))

    def _ingresses(self) -> Iterator[Found]:
        marked = [each for kind in routes.ROUTE_KINDS for each in self._marked(kind, routes.COMPONENT)]
        live = {ref: obj for _, ref, obj in marked}
        if any(ref.kind == routes.TLS_ROUTE for ref in live):
            live |= {routes.GATEWAY.ref_of(gateway): gateway for gateway in self._listed(routes.GATEWAY)}
        for owner, ref, obj in marked:
            try:
                spec = Spec(ref.namespace, ref.name, owner, ref.kind, _route(ref, obj))
                outcome = route_report.report(spec, live)
            except BerthError as error:
                outcome = Outcome.of(error, namespace=ref.namespace)
            # The port of the endpoint is the proxy's, and only the inventory knows it.
            yield _found(owner, ref, obj, replace(outcome, values={**outcome.values, "endpoint": None}))

    def _outputs(self) -> Iterator[Found]:
        for owner, ref, config_map in self._marked(CONFIG_MAP, OUTPUTS):
            yield _found(owner, ref, config_map, Outcome.ready(outputs=_own_data(config_map)))

    def _argocd(self) -> Iterator[Found]:
        """The REST API may show the cluster's Secrets once more."""
        entries = [entry_of(secret) for _, _, secret in self._marked(SECRET, ARGOCD)]
        if argocd_url(self._context.params):
            seen = {(entry.server, entry.owner) for entry in entries}
            from_api = argocd.open_backend(self._context, None).entries
            entries += [entry for entry in from_api if (entry.server, entry.owner) not in seen]
        for entry in entries:
            owner = entry.owner
            if not (owner and owner.tenant):
                continue
            if (owner.installation, owner.component) != (self._context.installation, ARGOCD):
                continue
            values = {"backend": "rest" if entry.is_from_rest else "secret", **values_of(entry)}
            outcome = Outcome.ready(**values) if entry.listed else _unfinished("It is not registered yet.", values)
            yield Found(owner.tenant, "", owner.item, outcome)

    def _memcached(self) -> Iterator[Found]:
        for each in memcached.read_sets(self._kube, self._selector(MEMCACHED))["sets"]:
            reason = _SET_REASONS[each["reason"]]
            values = {key: each.get(key) for key in MEMCACHED_RETURNS}
            outcome = Outcome(Status(each["status"]), reason, each["msg"], values)
            yield Found(each["part_of"], each["namespace"], each["name"], outcome)


def _found(owner: Owner, ref: Ref, obj: Obj, outcome: Outcome) -> Found:
    if is_terminating(obj):
        outcome = Outcome(Status.WAITING, Reason.TERMINATING, f"{ref} is being deleted.", outcome.values)
    return Found(str(owner.tenant), ref.namespace, ref.name, outcome)


def _unfinished(what: str, values: Obj) -> Outcome:
    return Outcome(Status.WAITING, LookupReason.UNFINISHED, f"{what} Run onboard again.", values)


def _claim(claim: Obj, namesake: Occupant | None) -> Outcome:
    """A claim has the IPAddress of its name once it is bound to it. A pending address may still be taken back."""
    pool = ipam.pool_of(claim)
    place = {"namespace": ipam.key_of(claim)[0], "pool": pool.name if pool else None}
    if namesake is None or namesake.is_pending or namesake.pool != pool or namesake.has_other_controller:
        return _unfinished("It has no address yet.", place)
    if not ipam.is_bound(claim):
        return _unfinished("It is not bound to its address yet.", place)
    return Outcome.ready(**place, **namesake.values)


def _route(ref: Ref, obj: Obj) -> Route:
    """As much of a stored route as its report needs."""
    parents = []
    if ref.kind == routes.TLS_ROUTE:
        check_shape(obj, _PARENTS, ref)
        for named in dig(obj, "spec", "parentRefs") or ():
            gateway = routes.GATEWAY.ref(named.get("namespace") or ref.namespace, named["name"])
            parents.append(Parent(gateway, named.get("sectionName"), None))
    host = next(iter(hosts_of(ref.kind, obj)), "")
    return Route(host, None, "", 0, None, {}, {}, parents=tuple(parents))


def _own_data(config_map: Obj) -> dict[str, str]:
    """The keys that Berth set. Others' keys in the ConfigMap are no outputs."""
    own = dig(writes.last_shape(config_map), "data")
    stored = config_map.get("data") or {}
    return {name: text for name, text in stored.items() if isinstance(own, dict) and name in own}
