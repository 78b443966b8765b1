"""Tell whether a namespace holds anything that would be lost with it."""

from __future__ import annotations

from collections.abc import Collection

from .._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from .._core.kube.marks.ownership import Owner, controller_of
from .._core.task.context import Context

# What Kubernetes, OpenShift or a service mesh puts into every namespace.
_GIVEN = {
    "serviceaccounts": ("default", "builder", "deployer", "pipeline"),
    "configmaps": (
        "kube-root-ca.crt",
        "openshift-service-ca.crt",
        "config-service-cabundle",
        "config-trusted-cabundle",
        "istio-ca-root-cert",
        "istio-ca-crl",
    ),
    "rolebindings": (
        "system:deployers",
        "system:image-builders",
        "system:image-pullers",
        "openshift-pipelines-edit",
        "pipelines-scc-rolebinding",
    ),
}
_COPY_LABELS = ("olm.copiedFrom", "trust.cert-manager.io/bundle", "istio.io/config")
_ACCOUNT_ANNOTATIONS = (
    "kubernetes.io/service-account.name",
    "openshift.io/internal-registry-auth-token.service-account",
)
_DERIVED = ("events", "endpoints", "leases")


def foreign_objects(context: Context, namespaces: Collection[str], leaving: Collection[str]) -> list[Ref]:
    """The objects in these namespaces that are not the ``leaving`` tenants', and would not come back by themselves."""
    kinds = list(context.kube.deletable_kinds())
    namespaced = {(kind.group, kind.name) for kind in kinds}

    def of_kind(kind: Kind) -> list[Ref]:
        found = context.kube.list_in(kind, namespaces, metadata_only=True)
        others = (obj for obj in found if not _is_leaving(obj, context.installation, leaving))
        return [kind.ref_of(obj) for obj in others if not is_dispensable(kind, obj, namespaced)]

    stored = [kind for kind in kinds if kind.plural not in _DERIVED]
    return [ref for refs in context.map(of_kind, stored) for ref in refs]


def _is_leaving(obj: Obj, installation: str, leaving: Collection[str]) -> bool:
    owner = Owner.of(obj)
    return owner is not None and owner.installation == installation and owner.tenant in leaving


def is_dispensable(kind: Kind, obj: Obj, namespaced: Collection[tuple[str, str]]) -> bool:
    """``namespaced`` has the group and name of each kind that lives in namespaces."""
    if is_terminating(obj):
        return True  # Its finalizers keep the namespace for as long as they need it.
    if _is_given(kind, obj):
        return True
    controller = controller_of(obj)
    if controller is None:
        return False
    # A controller in the namespace is judged itself. One outside it goes on needing what it made.
    return (controller["apiVersion"].rpartition("/")[0], controller["kind"]) in namespaced


def _is_given(kind: Kind, obj: Obj) -> bool:
    if obj["metadata"]["name"] in _GIVEN.get(kind.plural, ()):
        return True
    if any(dig(obj, "metadata", "labels", label) for label in _COPY_LABELS):
        return True
    accounts = (dig(obj, "metadata", "annotations", name) for name in _ACCOUNT_ANNOTATIONS)
    return kind.plural == "secrets" and any(account in _GIVEN["serviceaccounts"] for account in accounts)
