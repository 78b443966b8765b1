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


def _certificate(draft: Draft, tls: Tls, issuer: Ref, leaf: Leaf) -> Obj:
    """cert-manager copies the set's marks to the Secret, so that it is found, and removed, with the rest."""
    stored, owner = dig(draft.live.get(leaf.certificate), "spec") or {}, draft.spec.owner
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
    """A Secret that is expired, or was made for other names or by another issuer, does not count."""
    secret = draft.live.get(leaf.secret)
    pair, notes = pki.Pair.read(secret), dig(secret, "metadata", "annotations") or {}
    return (
        pair is not None
        and pair.expires > draft.now
        and set(pair.dns_names) >= set(leaf.dns_names)
        and notes.get("cert-manager.io/issuer-name", issuer.name) == issuer.name
        and notes.get(TLS_DIGEST) != pair.digest
    )


def _pending(draft: Draft, leaf: Leaf) -> Waiting:
    conditions = dig(draft.live.get(leaf.certificate), "status", "conditions") or ()
    said = next((f" It says: {c.get('message')}" for c in conditions if c["status"] == "False"), "")
    return Waiting(MemcachedReason.CERTIFICATE_PENDING, f"cert-manager has not yet issued {leaf.secret}.{said}")


def plan(draft: Draft, tls: Tls, issuer: Ref, leaves: Sequence[Leaf], *, settled: bool) -> None:
    draft.kept |= {draft.spec.bundle, *(leaf.secret for leaf in leaves)}
    if issuer not in draft.live:
        raise Waiting(MemcachedReason.ISSUER_MISSING, f"{issuer} does not exist yet.")
    in_use = trust.unexpired((pki.entry(draft.live.get(leaf.secret), "ca.crt") for leaf in leaves), draft.now)
    if in_use:
        retire = settled and trust.may_retire(draft, tls)
        bundle = in_use if retire else list(dict.fromkeys([*trust.trusted(draft, leaves), *in_use]))
        trust.publish(draft, bundle, "retiring" if len(bundle) > len(in_use) else None)
    for leaf in leaves:
        draft.ensure(leaf.certificate, _certificate(draft, tls, issuer, leaf), leaf.instance)
        if not _is_issued(draft, issuer, leaf):
            draft.problems.setdefault(leaf.instance, _pending(draft, leaf))
