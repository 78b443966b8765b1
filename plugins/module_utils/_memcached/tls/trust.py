"""The set's bundle of trusted CAs. It outlasts a change of CA, and records how far that change has come."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from ..._core import clock
from ..._core.kube.kinds import Obj, dig
from ..draft import Draft
from ..kinds import BUNDLE_KEY, ROTATION, ROTATION_SINCE
from ..spec import Leaf, Tls
from . import pki

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

_YEARS = range(2000, 3000)  # Sums with a time at the calendar's edge overflow.


def phase_of(bundle: Obj | None) -> str | None:
    """``trusting`` while a new CA is handed out, ``retiring`` while an old one is still accepted."""
    phase: str | None = dig(bundle, "metadata", "annotations", ROTATION)
    return phase if phase in ("trusting", "retiring") else None


def _moved_at(secret: Obj | None) -> datetime | None:
    try:
        moved = datetime.fromisoformat(dig(secret, "metadata", "annotations", ROTATION_SINCE) or "")
    except ValueError:
        return None
    return moved.astimezone() if moved.year in _YEARS else None


def since(draft: Draft) -> datetime | None:
    """When clients were last given something to pick up."""
    return max(filter(None, (_moved_at(draft.live[ref]) for ref in draft.held)), default=None)


def stamped(draft: Draft, stored: Obj | None, *, moved: bool) -> dict[str, str]:
    """A Secret's time travels in the same write as its data, so no killed run can shorten an overlap."""
    return {ROTATION_SINCE: clock.stamp((None if moved else _moved_at(stored)) or draft.now)}


def unexpired(pems: Iterable[bytes], now: datetime) -> list[Certificate]:
    found = (certificate for pem in pems for certificate in pki.certificates(pem))
    return [certificate for certificate in dict.fromkeys(found) if certificate.not_valid_after_utc > now]


def trusted(draft: Draft, leaves: Sequence[Leaf]) -> list[Certificate]:
    """What clients trust today. Without a bundle, the certificates' Secrets tell."""
    if bundle := pki.entry(draft.live.get(draft.spec.bundle), BUNDLE_KEY):
        return unexpired([bundle], draft.now)
    return unexpired((pki.entry(draft.live.get(leaf.secret), "ca.crt") for leaf in leaves), draft.now)


def may_retire(draft: Draft, tls: Tls) -> bool:
    began = since(draft)
    retiring = phase_of(draft.live.get(draft.spec.bundle)) == "retiring"
    return retiring and began is not None and draft.now >= began + tls.ca_overlap


def publish(draft: Draft, authorities: Sequence[Certificate], phase: str | None) -> None:
    stored, pem = draft.live.get(draft.spec.bundle), pki.as_pem(authorities)
    moved = phase != phase_of(stored) or pem != pki.entry(stored, BUNDLE_KEY)
    annotations = {ROTATION: phase} | stamped(draft, stored, moved=moved) if phase else {}
    data = pki.encoded({BUNDLE_KEY: pem, "ca.crt": pem})
    draft.ensure(draft.spec.bundle, {"metadata": {"annotations": annotations}, "data": data})
