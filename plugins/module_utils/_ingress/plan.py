"""From a spec and what is in the cluster to the writes. Pure."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from .._core.kube import admission, merge, writes
from .._core.kube.kinds import Obj, dig
from .._core.kube.marks.ownership import controller_of
from .._core.kube.settle import Live
from .._core.kube.writes import KubeWrite
from .kinds import CLASS_ANNOTATION, INGRESS, INGRESS_ROUTE_TCP, OWNER_UID
from .manifests import manifest
from .spec import Route, Spec


def plan(spec: Spec, live: Live) -> list[KubeWrite]:
    """Write or remove the route, then remove those of other kinds. In that order, a refused switch cuts nobody off."""
    existing = live.get(spec.ref)
    if spec.route is None:
        planned = writes.remove(spec.ref, existing, spec.owner)
    elif existing is None:
        planned = _ensure(spec, spec.route, None)
    else:
        planned = _update(spec, spec.route, existing)
    for ref in spec.other_refs:
        planned += writes.remove(ref, live.get(ref), spec.owner)
    return planned


def _update(spec: Spec, route: Route, existing: Obj) -> list[KubeWrite]:
    """The patch that an existing route needs, if any.

    A merge patch replaces a list whole, and two lists are shared with others: an Ingress's paths and the owner
    references. So the comparison is made without the entries that need care, and the patch is amended afterwards.
    """
    compared, further_paths = _comparable(spec, route, existing)
    references = _references(spec, existing)
    references_change = references != (dig(existing, "metadata", "ownerReferences") or [])
    if references_change:
        compared = merge.merged(compared, {"metadata": {"ownerReferences": references}})

    (write,) = _ensure(spec, route, compared) or [KubeWrite("patch", spec.ref)]
    patch = dict(write.body or {})
    if references_change:
        patch["metadata"] = {"ownerReferences": references or None} | patch.get("metadata", {})
    if further_paths and (rules := dig(patch, "spec", "rules")):
        rules[0]["http"]["paths"] += further_paths
    return [replace(write, seen=existing, body=patch)] if patch else []


def _ensure(spec: Spec, route: Route, compared: Obj | None) -> list[KubeWrite]:
    """The write that the route needs, if any. The server's answer to it is compared as a stored route is."""
    wanted, alterable = manifest(spec, route), admission.SPEC_AND_METADATA
    planned = writes.ensure(spec.ref, wanted, compared, spec.owner, adopt=spec.adopt, alterable=alterable)
    return [replace(write, alterations=partial(_alterations, spec, route, write)) for write in planned]


def _alterations(spec: Spec, route: Route, write: KubeWrite, stored: Obj) -> admission.Notes:
    compared, _ = _comparable(spec, route, stored)
    return write.alterations(compared) if write.alterations else {}


def _comparable(spec: Spec, route: Route, stored: Obj) -> tuple[Obj, list[Obj]]:
    """The route as it is compared, and the paths that were taken out for that."""
    if spec.kind == INGRESS:
        return _split_off_further_paths(stored)
    if spec.kind == INGRESS_ROUTE_TCP:
        return _with_class_field(stored, route), []
    return stored, []


def _split_off_further_paths(ingress: Obj) -> tuple[Obj, list[Obj]]:
    """The Ingress with one path in its first rule, and the paths that others have added there."""
    first, *others = dig(ingress, "spec", "rules") or [{}]
    paths = dig(first, "http", "paths") or []
    if len(paths) < 2:
        return ingress, []
    rules = [{**first, "http": {"paths": paths[:1]}}, *others]
    return merge.merged(ingress, {"spec": {"rules": rules}}), paths[1:]


def _with_class_field(route_tcp: Obj, route: Route) -> Obj:
    """Let the class annotation count as the field. An older definition drops that, so setting it would never end."""
    if not route.class_name or dig(route_tcp, "spec", "ingressClassName") is not None:
        return route_tcp
    if dig(route_tcp, "metadata", "annotations", CLASS_ANNOTATION) == route.class_name:
        route_tcp = merge.merged(route_tcp, {"spec": {"ingressClassName": route.class_name}})
    return route_tcp


def _references(spec: Spec, existing: Obj) -> list[Obj]:
    """The object's owner references, without one that Berth set earlier and with the wanted one brought up to date."""
    is_ours = spec.owner.owns(existing)
    wanted_uid = dig(spec.reference, "uid")
    earlier_uid = dig(existing, "metadata", "annotations", OWNER_UID) if is_ours else None
    may_update = is_ours or spec.adopt or dig(controller_of(existing), "uid") == wanted_uid
    references = []
    for entry in dig(existing, "metadata", "ownerReferences") or ():
        if spec.reference and entry["uid"] == wanted_uid:
            references.append(spec.reference if may_update else entry)
        elif entry["uid"] != earlier_uid:
            references.append(entry)
    return references
