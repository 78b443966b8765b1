"""Certificates from a cert-manager issuer, in the form that openstack-operator asks for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._core.durations import duration_text
from ..._core.errors import Waiting
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.kube.writes import last_shape
from ..draft import Draft, replacing
from ..kinds import INSTANCE, TLS_DIGEST
from ..reasons import MemcachedReason
from ..spec import Leaf, Tls
from . import pki, trust

_SERVICE_CERT = {"service-cert": ""}
_RESTORE = "backup.openstack.org/restore"
_LONGEST_COMMON_NAME = 64
_NEED_COMMON_NAME = frozenset({"vault", "venafi"})
_LEFT_TO_OTHERS = ("subject", "privateKey")  # An issuer's policy may ask for these, and Berth has no option for them.


def ensure(draft: Draft, tls: Tls, issuer: Ref, leaves: Sequence[Leaf], *, rolled_out: bool) -> None:
    """List the writes of the bundle and the Certificates. An instance waits until its own are issued."""
    draft.wanted |= {draft.spec.bundle, *(leaf.secret for leaf in leaves)}
    if issuer not in draft.live and not tls.has_external_issuer:
        raise Waiting(MemcachedReason.ISSUER_MISSING, f"{issuer} does not exist yet.")
    ensure_bundle(draft, tls, leaves, rolled_out=rolled_out)
    for leaf in leaves:
        draft.ensure(leaf.certificate, _certificate(draft, tls, issuer, leaf), leaf.instance, partial(_fit, tls))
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
    owner = draft.spec.owner
    restore = dig(draft.live.get(leaf.secret), "metadata", "annotations", _RESTORE) or "false"
    labels = _SERVICE_CERT | {_RESTORE: restore, INSTANCE: leaf.instance} | owner.labels
    spec = {
        "secretName": leaf.secret.name,
        "secretTemplate": {"labels": labels, "annotations": owner.annotations},
        "dnsNames": leaf.dns_names,
        "usages": ["key encipherment", "digital signature", leaf.usage],
        "issuerRef": {"name": issuer.name, "kind": issuer.kind.name, "group": issuer.kind.group},
    }
    if common_name := _common_name(draft, tls, issuer, leaf):
        spec["commonName"] = common_name
    return {"metadata": {"labels": _SERVICE_CERT}, "spec": spec}


def _common_name(draft: Draft, tls: Tls, issuer: Ref, leaf: Leaf) -> str | None:
    """One that is there stays, and a certificate that was issued without one gets none: a change has it issued anew."""
    if tls.with_common_name is False:
        return None
    certificate = draft.live.get(leaf.certificate, {})
    if stored := dig(certificate, "spec", "commonName"):
        is_ours = dig(last_shape(certificate), "spec", "commonName") is not None
        return str(stored) if is_ours else None
    issuer_spec = dig(draft.live.get(issuer), "spec")
    may_need_one = tls.has_external_issuer or any(dig(issuer_spec, name) for name in _NEED_COMMON_NAME)
    if not (tls.with_common_name or (may_need_one and not _is_issued(draft, issuer, leaf))):
        return None
    shortest = min(leaf.dns_names, key=len)
    return shortest if len(shortest) <= _LONGEST_COMMON_NAME else leaf.instance


def _fit(tls: Tls, wanted: Obj, certificate: Obj | None) -> Obj:
    """With the durations in the stored spelling, and with all else that is stored removed."""
    stored = dig(certificate, "spec") or {}
    spec = wanted["spec"] | {"duration": duration_text(tls.duration, stored.get("duration"))}
    if tls.renew_before:
        spec["renewBefore"] = duration_text(tls.renew_before, stored.get("renewBefore"))
    kept = _LEFT_TO_OTHERS if tls.with_common_name is False else (*_LEFT_TO_OTHERS, "commonName")
    ours = {key: value for key, value in stored.items() if key not in kept}
    return wanted | {"spec": replacing(ours, spec)}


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
