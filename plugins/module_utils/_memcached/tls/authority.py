"""The built-in CA.

A new CA is first only trusted, later signs, and the old one is dropped last. Each move waits until
the set is *rolled out* (all earlier writes made, all pods rolled) and clients have had the overlap.
The CA's Secret is always written first and against the version that was read, so of two runs only one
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
        """The data of the CA's Secret."""
        if self.upcoming is None:
            return self.signer.entries()
        if self.upcoming == self.signer:
            return self.upcoming.entries("next")
        return self.signer.entries() | self.upcoming.entries("next")


def ensure(draft: Draft, tls: Tls, leaves: Sequence[Leaf], *, rolled_out: bool) -> None:
    """List the writes of the CA's Secret, the bundle and the leaves' Secrets, in that order."""
    trusted = trust.trusted(draft, leaves)
    authority = _authority(draft, tls, trusted, rolled_out=rolled_out)
    bundle = trust.distinct(pair.certificate for pair in authority if pair)
    retires_old_cas = rolled_out and not authority.upcoming and trust.may_retire(draft, tls)
    if not retires_old_cas:
        bundle = trust.distinct([*trusted, *bundle])
    # Until the upcoming CA takes over, a certificate from any trusted CA may stay.
    signers = bundle if authority.upcoming else [authority.signer.certificate]
    pairs = [_leaf_pair(draft, tls, leaf, authority, signers) for leaf in leaves]
    phase = _phase(authority, bundle)

    draft.ensure(draft.spec.authority, {"data": pki.encoded(authority.entries)})
    trust.publish(draft, tls, bundle, phase)
    bundle_pem = pki.as_pem(bundle)
    for leaf, (pair, has_new_signer) in zip(leaves, pairs, strict=True):
        annotations = {TLS_DIGEST: pair.digest}
        if phase:
            stored = draft.live.get(leaf.secret)
            moved = has_new_signer or pki.entry(stored, "ca.crt") != bundle_pem
            annotations |= trust.stamped(draft, stored, moved=moved)
        data = pki.encoded(pair.entries() | {"ca.crt": bundle_pem})
        body = {"metadata": {"annotations": annotations}, "type": "kubernetes.io/tls", "data": data}
        draft.ensure(leaf.secret, body, leaf.instance)


def _phase(authority: Authority, bundle: Sequence[Certificate]) -> str | None:
    if authority.upcoming:
        return trust.TRUSTING
    return trust.RETIRING if len(bundle) > 1 else None


def _unusable(draft: Draft) -> BerthError:
    return BerthError(
        MemcachedReason.UNUSABLE_CA,
        f"{draft.spec.authority} holds no usable CA. Restore it, or delete it for a new one.",
    )


def _takes_over_at(began: datetime, tls: Tls, outgoing: Sequence[Certificate]) -> datetime:
    """After the overlap, or halfway to the old CA's end if that comes first."""
    end = max(certificate.not_valid_after_utc for certificate in outgoing)
    return began + min(tls.ca_overlap, (end - began) / 2)


def _unexpired(pair: Pair | None, now: datetime) -> Pair | None:
    return pair if pair and pair.expires > now else None


def _authority(draft: Draft, tls: Tls, trusted: Sequence[Certificate], *, rolled_out: bool) -> Authority:
    """Decide which CA signs, and whether a new one is on its way. One is made in the last third of a CA's life."""
    stored, now = draft.live.get(draft.spec.authority), draft.now
    current, upcoming = Pair.read(stored), Pair.read(stored, "next")
    if stored and not (current or upcoming):
        raise _unusable(draft)
    current, upcoming = _unexpired(current, now), _unexpired(upcoming, now)
    if upcoming is None:
        if current and current.expires - draft.due_at > tls.ca_duration / 3:
            return Authority(current)
        upcoming = pki.new_authority(now, tls.ca_duration)
        rolled_out = False  # Nobody has the new CA yet.

    others = [other for other in trusted if other != upcoming.certificate]
    outgoing = [current.certificate] if current else others
    if not outgoing:
        return Authority(upcoming)
    began = trust.since(draft)
    if rolled_out and began and draft.due_at >= _takes_over_at(began, tls, outgoing):
        return Authority(upcoming)
    return Authority(current or upcoming, upcoming)


def ends_soon(tls: Tls, pair: Pair, now: datetime) -> bool:
    return pair.expires - now <= (tls.renew_before or tls.duration / 3)


def _has_right_lifetime(tls: Tls, pair: Pair, authority: Authority, now: datetime) -> bool:
    """Whether the certificate is neither due for renewal nor made to last longer than is wanted now."""
    if authority.signer == authority.upcoming and pair.expires > now + tls.ca_overlap:
        return True  # Clients do not trust the only signer yet, and this certificate lasts until they do.
    can_be_extended = pair.expires < authority.signer.expires
    if ends_soon(tls, pair, now) and can_be_extended:
        return False
    return pair.expires - pair.certificate.not_valid_before_utc <= tls.duration + pki.BACKDATED


def _is_intact(stored: Obj | None, leaf: Leaf, pair: Pair) -> bool:
    """Whether the certificate has the right names and its own key. The digest spares parsing that key."""
    untouched = dig(stored, "metadata", "annotations", TLS_DIGEST) == pair.digest
    return pair.dns_names == leaf.dns_names and (untouched or pair.private_key() is not None)


def _leaf_pair(
    draft: Draft, tls: Tls, leaf: Leaf, authority: Authority, signers: Sequence[Certificate]
) -> tuple[Pair, bool]:
    """The pair to store, and whether it replaces one from none of these signers."""
    stored = draft.live.get(leaf.secret)
    pair = Pair.read(stored)
    if pair is None:
        return _issue(draft, tls, leaf, authority), False
    if any(map(pair.is_signed_by, signers)):
        if _has_right_lifetime(tls, pair, authority, draft.due_at) and _is_intact(stored, leaf, pair):
            return pair, False
        return _issue(draft, tls, leaf, authority), False
    was_replaced = dig(stored, "metadata", "annotations", TLS_DIGEST) not in (None, pair.digest)
    if was_replaced:
        draft.warnings.append(
            f"{leaf.secret} held a certificate from another CA, and gets a new one. "
            "To serve your own, name its Secret in server_secret."
        )
    return _issue(draft, tls, leaf, authority), True


def _issue(draft: Draft, tls: Tls, leaf: Leaf, authority: Authority) -> Pair:
    pair = pki.issue(authority.signer, leaf.dns_names, leaf.usage, draft.now, tls.duration)
    if pair is None:
        raise _unusable(draft)
    return pair
