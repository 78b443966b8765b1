"""What taking over someone else's entry may not do, and what it must say. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj
from ..._core.kube.marks import takeover
from ..._core.kube.marks.ownership import controller_of, left_to_controller
from ..._core.reasons import Reason
from ..entry import Entry
from ..reasons import ArgoCDReason
from ..spec import Spec


def leave_if_controlled(spec: Spec, entry: Entry) -> None:
    controller = controller_of(entry.secret or {})
    if controller and spec.owner.adopts(entry.marks):
        raise left_to_controller(entry, controller)


def refuse_if_controlled(entry: Entry) -> None:
    if controller := controller_of(entry.secret or {}):
        raise BerthError(
            Reason.NOT_OWNED,
            f"{entry} is controlled by {controller['kind']} {controller['name']}, and Berth does not adopt such an "
            "entry. Remove that owner reference, or leave the cluster to its controller.",
        )


def refuse_other_scope(spec: Spec, entry: Entry) -> None:
    """An option that was only left out must not change what Argo CD may do in the cluster."""
    if not (entry.listed and entry.namespaces):
        return
    if not spec.namespaces:
        problem = "is limited to namespaces, and adopting it would give Argo CD the whole cluster"
    elif entry.cluster_resources and not spec.cluster_resources:
        problem = "manages cluster-scoped objects, and adopting it would end that"
    else:
        return
    options = f"namespaces: [{', '.join(entry.namespaces)}]"
    if entry.cluster_resources:
        options += " and cluster_resources: true"
    if spec.inherit:
        fix = (
            f"A ClusterRegistration cannot keep that: use argocd_cluster with {options}, or lift the limit in Argo CD."
        )
    else:
        fix = f"Adopt it with {options}. Once it is Berth's, you can change that."
    raise BerthError(ArgoCDReason.SCOPE_DIFFERS, f"{entry} {problem}. {fix}")


def losses(old: Entry, new: Entry) -> Iterator[str]:
    def compared(entry: Entry) -> Obj:
        return entry.settings | {"cluster_resources": entry.cluster_resources or None, "config": entry.config}

    if old.listed:
        yield from takeover.losses(old, old.owner, list(takeover.overwritten(compared(old), compared(new))))
