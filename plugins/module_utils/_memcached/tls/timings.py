"""A set's lifetimes and waits as they were last applied, so that a renewal alone takes no edit from the spec."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from ..._core.durations import duration_text
from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.merge import compact
from ..._core.task.options import as_dict, validate
from ..kinds import TIMINGS
from ..options import TLS_OPTIONS, parse_tls
from ..spec import Tls
from .pki import BACKDATED, Pair

_STORED = ("duration", "renew_before", "ca_duration", "ca_overlap")


def as_annotations(tls: Tls) -> dict[str, str]:
    """For the bundle, under the options' names. Only sets that the role serves get it, as only the role maintains."""
    spans = {name: getattr(tls, name) for name in _STORED}
    return {TIMINGS: compact({name: duration_text(span, None) for name, span in spans.items() if span is not None})}


def stored(bundle: Obj | None) -> Tls | None:
    """None if the annotation is missing or damaged."""
    with suppress(ValueError, RecursionError, BerthError):
        given = as_dict(json.loads(dig(bundle, "metadata", "annotations", TIMINGS) or ""), TIMINGS)
        return _parsed({name: given[name] for name in _STORED if name in given})
    return None


def inferred(authorities: Iterable[Pair], leaves: Iterable[Pair], wanted: Tls | None) -> Tls:
    """For a set without the annotation: its certificates' own lifetimes, and the longer overlap, which harms nobody."""
    usual = _parsed({})
    return replace(
        usual,
        duration=max(map(_lifetime, leaves), default=usual.duration),
        ca_duration=min(map(_lifetime, authorities), default=usual.ca_duration),
        ca_overlap=max(usual.ca_overlap, wanted.ca_overlap) if wanted else usual.ca_overlap,
    )


def _parsed(options: Obj) -> Tls:
    return parse_tls(validate(TLS_OPTIONS, options), namespace="")


def _lifetime(pair: Pair) -> timedelta:
    return pair.expires - pair.certificate.not_valid_before_utc - BACKDATED
