"""Certificates from a cert-manager issuer, in the form that openstack-operator asks for them."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.durations import duration_text
from ..._core.errors import Waiting
from ..._core.kube.kinds import Obj, Ref, dig
from ..draft import Draft, replacing
from ..kinds import INSTANCE, TLS_DIGEST
from ..reasons import MemcachedReason
from ..spec import Leaf, Tls
from . import pki, trust

_SERVICE_CERT = {"service-cert": ""}
_RESTORE = "backup.openstack.org/restore"


def ensure(draft: Draft, tls: Tls, issuer: Ref, leaves: Sequence[Leaf], *, rolled_out: bool) -> None:
    """List the writes of the bundle and the Certificates. An instance waits until its own are issued."""
    draft.wanted |= {draft.spec.bundle, *(leaf.secret for leaf in leaves)}
    if issuer not in draft.live:
        raise Waiting(MemcachedReason.ISSUER_MISSING, f"{issuer} does not exist yet.")
    ensure_bundle(draft, tls, leaves, rolled_out=rolled_out)
    for leaf in leaves:
        draft.ensure(leaf.certificate, _certificate(draft, tls, issuer, leaf), leaf.instance)
        if not _is_issued(draft, issuer, leaf):
            draft.problems.setdefault(leaf.instance, _pending(draft, leaf))


def ensure_bundle(draft: Draft, tls: Tls, leaves: Sequence[Leaf], *, rolled_out: bool) -> None:
    """Trust the CAs that cert-manager has given, and earlier ones for the overlap."""
    in_use = trust.in_use(draft, leaves)
    if not in_use:
        return
    if rolled_out and trust.may_retire(draft, tls):
        bundle = in_use
    else:
        bundle = trust.distinct([*trust.trusted(draft, leaves), *in_use])
    trust.publish(draft, tls, bundle, trust.RETIRING if len(bundle) > len(in_use) else None)


def _certificate(draft: Draft, tls: Tls, issuer: Ref, leaf: Leaf) -> Obj:
    """A Certificate. It has the set's marks copied to its Secret, so that this is found and removed with the rest."""
    stored = dig(draft.live.get(leaf.certificate), "spec") or {}
    owner = draft.spec.owner
    restore = dig(draft.live.get(leaf.secret), "metadata", "annotations", _RESTORE) or "false"
    labels = _SERVICE_CERT | {_RESTORE: restore, INSTANCE: leaf.instance} | owner.labels
    spec = {
        "secretName": leaf.secret.name,
        "secretTemplate": {"labels": labels, "annotations": owner.annotations},
        "dnsNames": leaf.dns_names,
        "usages": ["key encipherment", "digital signature", leaf.usage],
        "issuerRef": {"name": issuer.name, "kind": issuer.kind.name, "group": issuer.kind.group},
        "duration": duration_text(tls.duration, stored.get("duration")),
    }
    if tls.renew_before:
        spec["renewBefore"] = duration_text(tls.renew_before, stored.get("renewBefore"))
    return {"metadata": {"labels": _SERVICE_CERT}, "spec": replacing(stored, spec)}


def _is_issued(draft: Draft, issuer: Ref, leaf: Leaf) -> bool:
    """Whether the leaf's Secret has a valid certificate for its names, from this issuer."""
    secret = draft.live.get(leaf.secret)
    pair = pki.Pair.read(secret)
    if pair is None or pair.expires <= draft.now:
        return False
    annotations = dig(secret, "metadata", "annotations") or {}
    if annotations.get("cert-manager.io/issuer-name", issuer.name) != issuer.name:
        return False
    if annotations.get(TLS_DIGEST) == pair.digest:
        return False  # It is still the built-in CA's.
    return set(pair.dns_names) >= set(leaf.dns_names)


def _pending(draft: Draft, leaf: Leaf) -> Waiting:
    msg = f"cert-manager has not yet issued {leaf.secret}."
    for condition in dig(draft.live.get(leaf.certificate), "status", "conditions") or ():
        if condition["status"] == "False":
            msg += f" It says: {condition.get('message')}"
            break
    return Waiting(MemcachedReason.CERTIFICATE_PENDING, msg)
