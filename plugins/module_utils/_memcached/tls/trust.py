"""The set's bundle of trusted CAs. It outlasts a change of CA, and shows how far that change has come."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from ..._core import clock
from ..._core.kube.kinds import Obj, dig
from ..draft import Draft
from ..kinds import BUNDLE_KEY, ROTATION, ROTATION_SINCE
from ..spec import Leaf, Tls
from . import pki, timings

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

TRUSTING = "trusting"  # A new CA is handed out, and signs nothing yet.
RETIRING = "retiring"  # An old CA is still accepted.
_YEARS = range(2000, 3000)  # Sums with a time at the calendar's edge overflow.


def phase_of(bundle: Obj | None) -> str | None:
    """How far a change of CA has come, if one is under way."""
    phase: str | None = dig(bundle, "metadata", "annotations", ROTATION)
    return phase if phase in (TRUSTING, RETIRING) else None


def _moved_at(secret: Obj | None) -> datetime | None:
    try:
        moved = datetime.fromisoformat(dig(secret, "metadata", "annotations", ROTATION_SINCE) or "")
    except ValueError:
        return None
    return moved.astimezone() if moved.year in _YEARS else None


def since(draft: Draft) -> datetime | None:
    """When clients were last given something to pick up."""
    moments = [_moved_at(draft.live[ref]) for ref in draft.owned]
    return max(filter(None, moments), default=None)


def stamped(draft: Draft, stored: Obj | None, *, moved: bool) -> dict[str, str]:
    """The annotation with a Secret's time. It is written with the data, so no killed run can shorten an overlap."""
    earlier = None if moved else _moved_at(stored)
    return {ROTATION_SINCE: clock.stamp(earlier or draft.now)}


def distinct(certificates: Iterable[Certificate]) -> list[Certificate]:
    return list(dict.fromkeys(certificates))


def _unexpired(pems: Iterable[bytes], now: datetime) -> list[Certificate]:
    found = distinct(certificate for pem in pems for certificate in pki.certificates(pem))
    return [certificate for certificate in found if certificate.not_valid_after_utc > now]


def in_use(draft: Draft, leaves: Sequence[Leaf]) -> list[Certificate]:
    """The CAs that the leaves' Secrets name."""
    return _unexpired((pki.entry(draft.live.get(leaf.secret), "ca.crt") for leaf in leaves), draft.now)


def trusted(draft: Draft, leaves: Sequence[Leaf]) -> list[Certificate]:
    """What clients trust today. Without a bundle, the certificates' Secrets tell."""
    if bundle := pki.entry(draft.live.get(draft.spec.bundle), BUNDLE_KEY):
        return _unexpired([bundle], draft.now)
    return in_use(draft, leaves)


def may_retire(draft: Draft, tls: Tls) -> bool:
    """Whether clients have had the overlap to pick up the new CA's certificates."""
    if phase_of(draft.live.get(draft.spec.bundle)) != RETIRING:
        return False
    began = since(draft)
    return began is not None and draft.due_at >= began + tls.ca_overlap


def publish(draft: Draft, tls: Tls, authorities: Sequence[Certificate], phase: str | None) -> None:
    """List the write that gives the bundle these CAs and this phase."""
    stored, pem = draft.live.get(draft.spec.bundle), pki.as_pem(authorities)
    annotations = timings.as_annotations(tls) if draft.spec.owner.by_role or timings.stored(stored) else {}
    if phase:
        moved = phase != phase_of(stored) or pem != pki.entry(stored, BUNDLE_KEY)
        annotations |= {ROTATION: phase} | stamped(draft, stored, moved=moved)
    data = pki.encoded({BUNDLE_KEY: pem, "ca.crt": pem})
    draft.ensure(draft.spec.bundle, {"metadata": {"annotations": annotations}, "data": data})
