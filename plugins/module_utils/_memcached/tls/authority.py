"""The built-in CA.

A new CA is first only trusted, later signs, and the old one is dropped last. Each move waits until
the set is *settled* (all earlier writes made, all pods rolled) and clients have had the overlap. The
CA's Secret is always written first and against the version that was read, so of two runs only one
decides on a CA, and a killed run leaves a state that the next one continues.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, dig
from ..draft import Draft
from ..kinds import TLS_DIGEST
from ..reasons import MemcachedReason
from ..spec import Leaf, Tls
from . import pki, trust
from .pki import Pair

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


class Authority(NamedTuple):
    signer: Pair
    upcoming: Pair | None = None
    """Trusted, but not yet in charge. It is also the signer if the CA before it is lost."""

    @property
    def entries(self) -> dict[str, bytes]:
        current = {} if self.signer == self.upcoming else self.signer.entries()
        return current | (self.upcoming.entries("next") if self.upcoming else {})


def _unusable(draft: Draft) -> BerthError:
    return BerthError(
        MemcachedReason.UNUSABLE_CA,
        f"{draft.spec.authority} holds no usable CA. Restore it, or delete it for a new one.",
    )


def _takes_over_at(began: datetime, tls: Tls, outgoing: Sequence[Certificate]) -> datetime:
    """After the overlap, or halfway to the old CA's end if that comes first."""
    end = max(certificate.not_valid_after_utc for certificate in outgoing)
    return began + min(tls.ca_overlap, (end - began) / 2)


def _authority(draft: Draft, tls: Tls, before: Sequence[Certificate], *, settled: bool) -> Authority:
    stored, now = draft.live.get(draft.spec.authority), draft.now
    current, upcoming = Pair.read(stored), Pair.read(stored, "next")
    if stored and not (current or upcoming):
        raise _unusable(draft)
    current, upcoming = (pair if pair and pair.expires > now else None for pair in (current, upcoming))
    if upcoming is None:
        if current and current.expires - now > tls.ca_duration / 3:
            return Authority(current)
        upcoming, settled = pki.new_authority(now, tls.ca_duration), False
    outgoing = [current.certificate] if current else [other for other in before if other != upcoming.certificate]
    began = trust.since(draft)
    if not outgoing or (settled and began and now >= _takes_over_at(began, tls, outgoing)):
        return Authority(upcoming)
    return Authority(current or upcoming, upcoming)


def _has_right_lifetime(tls: Tls, pair: Pair, authority: Authority, now: datetime) -> bool:
    if authority.signer == authority.upcoming and pair.expires > now + tls.ca_overlap:
        return True  # Clients do not trust the only signer yet, and this certificate lasts until they do.
    due = pair.expires - now <= (tls.renew_before or tls.duration / 3) and pair.expires < authority.signer.expires
    return not due and pair.expires - pair.certificate.not_valid_before_utc <= tls.duration + pki.BACKDATED


def _is_intact(stored: Obj | None, leaf: Leaf, pair: Pair) -> bool:
    """Whether the certificate has the right names and its own key. The digest spares parsing that key."""
    untouched = dig(stored, "metadata", "annotations", TLS_DIGEST) == pair.digest
    return pair.dns_names == leaf.dns_names and (untouched or pair.private_key() is not None)


def _leaf(draft: Draft, tls: Tls, leaf: Leaf, authority: Authority, cas: Sequence[Certificate]) -> tuple[Pair, bool]:
    """The pair to store, and whether it replaces one that none of these CAs signed."""
    stored = draft.live.get(leaf.secret)
    pair = Pair.read(stored)
    foreign = pair is not None and not any(map(pair.is_signed_by, cas))
    if pair and not foreign and _has_right_lifetime(tls, pair, authority, draft.now) and _is_intact(stored, leaf, pair):
        return pair, False
    if pair and foreign and dig(stored, "metadata", "annotations", TLS_DIGEST) not in (None, pair.digest):
        draft.warnings.append(
            f"{leaf.secret} held a certificate from another CA, and gets a new one. "
            "To serve your own, name its Secret in server_secret."
        )
    if (issued := pki.issue(authority.signer, leaf.dns_names, leaf.usage, draft.now, tls.duration)) is None:
        raise _unusable(draft)
    return issued, foreign


def plan(draft: Draft, tls: Tls, leaves: Sequence[Leaf], *, settled: bool) -> None:
    before = trust.trusted(draft, leaves)
    authority = _authority(draft, tls, before, settled=settled)
    needed = list(dict.fromkeys(pair.certificate for pair in authority if pair))
    retire = settled and not authority.upcoming and trust.may_retire(draft, tls)
    bundle = needed if retire else list(dict.fromkeys([*before, *needed]))
    pem = pki.as_pem(bundle)
    pairs = [_leaf(draft, tls, leaf, authority, bundle if authority.upcoming else needed) for leaf in leaves]
    phase = "trusting" if authority.upcoming else "retiring" if len(bundle) > 1 else None

    draft.ensure(draft.spec.authority, {"data": pki.encoded(authority.entries)})
    trust.publish(draft, bundle, phase)
    for leaf, (pair, new_signer) in zip(leaves, pairs, strict=True):
        stored = draft.live.get(leaf.secret)
        stamp = trust.stamped(draft, stored, moved=new_signer or pki.entry(stored, "ca.crt") != pem) if phase else {}
        metadata = {"annotations": {TLS_DIGEST: pair.digest} | stamp}
        data = pki.encoded(pair.entries() | {"ca.crt": pem})
        draft.ensure(leaf.secret, {"metadata": metadata, "type": "kubernetes.io/tls", "data": data}, leaf.instance)
