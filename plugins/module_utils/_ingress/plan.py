"""From a spec and what is in the cluster to the writes. Pure."""

from __future__ import annotations

from .._core.kube import merge, writes
from .._core.kube.kinds import Obj, dig
from .._core.kube.ownership import controller_of
from .._core.kube.settle import Live
from .._core.kube.writes import KubeWrite
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP
from .manifests import manifest
from .spec import Route, Spec

OWNER_UID = "berth.infra/owner-uid"  # Tells the owner reference that Berth set from those of others.


def plan(spec: Spec, live: Live) -> list[KubeWrite]:
    """A route of another kind goes only once the new one stands, so a refused switch cuts nobody off."""
    leftovers = [step for ref in spec.other_refs for step in writes.remove(ref, live.get(ref), spec.owner)]
    if spec.route is None:
        return writes.remove(spec.ref, live.get(spec.ref), spec.owner) + leftovers
    return _ensure(spec, spec.route, live.get(spec.ref)) + leftovers


def _ensure(spec: Spec, route: Route, live: Obj | None) -> list[KubeWrite]:
    wanted = manifest(spec.kind, route)
    if spec.reference:
        wanted["metadata"]["ownerReferences"] = [spec.reference]
        wanted["metadata"]["annotations"][OWNER_UID] = spec.reference["uid"]
    if live is None:
        return writes.ensure(spec.ref, wanted, None, spec.owner)

    # A merge patch replaces a list whole. So plan on a view that lacks the entries which need
    # care (others' further paths, our own outdated owner reference), and then amend the patch.
    view, further_paths = _without_further_paths(live) if spec.kind == INGRESS else (live, [])
    if spec.kind == INGRESS_ROUTE_TCP:
        view = _with_class_field(view, route)
    references = _references(spec, live)
    outdated = references != (dig(live, "metadata", "ownerReferences") or [])
    amendment = {"metadata": {"ownerReferences": references}} if outdated else {}
    planned = writes.ensure(spec.ref, wanted, merge.merged(view, amendment), spec.owner, adopt=spec.adopt)
    patch: Obj = (planned[0].body if planned else None) or {}
    if outdated:
        patch["metadata"] = {"ownerReferences": references or None} | patch.get("metadata", {})
    if further_paths and (rules := dig(patch, "spec", "rules")):
        rules[0]["http"]["paths"] += further_paths
    return [KubeWrite("patch", spec.ref, live, patch)] if patch else []


def _with_class_field(route_tcp: Obj, route: Route) -> Obj:
    """An older definition drops the field, so setting it would never end. Without it the annotation counts."""
    annotated = dig(route_tcp, "metadata", "annotations", CLASS_ANNOTATION)
    if annotated and annotated == route.class_name and dig(route_tcp, "spec", "ingressClassName") is None:
        route_tcp = merge.merged(route_tcp, {"spec": {"ingressClassName": annotated}})
    return route_tcp


def _without_further_paths(ingress: Obj) -> tuple[Obj, list[Obj]]:
    first, *others = dig(ingress, "spec", "rules") or [{}]
    paths = dig(first, "http", "paths") or []
    if len(paths) < 2:
        return ingress, []
    return merge.merged(ingress, {"spec": {"rules": [{**first, "http": {"paths": paths[:1]}}, *others]}}), paths[1:]


def _references(spec: Spec, live: Obj) -> list[Obj]:
    """The object's owner references, without one that Berth set earlier and with the wanted one brought up to date."""
    wanted = dig(spec.reference, "uid")
    earlier = dig(live, "metadata", "annotations", OWNER_UID) if spec.owner.owns(live) else None
    may_update = spec.adopt or spec.owner.owns(live) or dig(controller_of(live), "uid") == wanted
    return [
        spec.reference if spec.reference and entry["uid"] == wanted and may_update else entry
        for entry in dig(live, "metadata", "ownerReferences") or ()
        if entry["uid"] == wanted or entry["uid"] != earlier
    ]
