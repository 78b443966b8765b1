"""What ``record_in_netbox`` adds to a discovered pool. The pool stores it, so NetBox is not read."""

from __future__ import annotations

from functools import partial

from .._core.engine.finds import Discoverer, without_defaults
from .._core.kube.kinds import Obj, Ref
from .._core.task.options import Params
from .._pools import discover
from .spec import OPTIONS, recording_of


def _options(ref: Ref, pool: Obj) -> Params:
    recording = recording_of(ref, pool)
    if recording is None:
        return {}
    options = {"record_in_netbox": True, "netbox_tenant": recording.netbox_tenant, "netbox_vrf": recording.netbox_vrf}
    return without_defaults(OPTIONS, options)


DISCOVERER = Discoverer(partial(discover.finds, more_options=_options))
