"""The write that an item's ConfigMap needs, and what the item reports. Pure."""

from __future__ import annotations

from .._core.engine.outcome import Outcome
from .._core.errors import Waiting
from .._core.kube import writes
from .._core.kube.kinds import Obj, dig, is_terminating
from .._core.kube.settle import Live
from .._core.reasons import Reason
from .spec import Spec

RETURNS = ("namespace", "config_map", "values")


def plan(spec: Spec, live: Live) -> list[writes.KubeWrite]:
    config_map = live.get(spec.ref)
    if not spec.present:
        return writes.remove(spec.ref, config_map, spec.owner)
    wanted = {"data": _published(spec, config_map)}
    return writes.ensure(spec.ref, wanted, config_map, spec.owner, adopt=spec.adopt)


def report(spec: Spec, live: Live) -> Outcome:
    config_map = live.get(spec.ref)
    place = {"namespace": spec.ref.namespace, "config_map": spec.ref.name}
    if spec.present:
        return Outcome.ready(**place, values=_published(spec, config_map))
    if config_map and spec.owner.owns(config_map) and is_terminating(config_map):
        msg = f"{spec.ref} is still being deleted: someone else's finalizer holds it."
        return Outcome.of(Waiting(Reason.TERMINATING, msg), **place)
    return Outcome.absent(**place)


def _published(spec: Spec, config_map: Obj | None) -> dict[str, str]:
    """The item's values, and the stored ones that it keeps. Other people's keys are not among them."""
    stored = dig(config_map, "data") or {}
    kept = {name: stored[name] for name in spec.keep if name in stored}
    return {**spec.values, **kept}
