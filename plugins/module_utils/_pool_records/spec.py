"""The options that ``record_in_netbox`` adds to a pool, and the annotation in which the pool keeps them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from .._core.errors import BerthError, InvalidInput
from .._core.kube import merge
from .._core.kube.kinds import Obj, Ref, dig
from .._core.task.options import Options, Params
from .._netbox.model import storable
from .._pools import kinds
from .._pools.reasons import PoolReason
from .._pools.spec import PoolSpec, parse_pool

ANNOTATION = "berth.infra/record-in-netbox"
OPTIONS: Options = {
    "record_in_netbox": {"type": "bool", "default": False},
    "netbox_tenant": {"type": "str"},
    "netbox_vrf": {"type": "str"},
    "create_tenant": {"type": "bool", "default": False},
    "move": {"type": "bool", "default": False},
}


@dataclass(frozen=True)
class Recording:
    """How a pool is recorded. The pool stores this, so that claims and ``reconcile`` need no options for it."""

    netbox_tenant: str | None = None
    netbox_vrf: str | None = None
    protected: bool = False
    """Whether the pool's tenant is protected. The records say so too, as they can outlast the cluster."""

    @property
    def stored(self) -> str:
        return merge.compact({name: value for name, value in asdict(self).items() if value})


@dataclass(frozen=True, kw_only=True)
class RecordedPool(PoolSpec):
    """A pool whose options ask for ``record_in_netbox``."""

    recording: Recording
    create_tenant: bool = False
    move: bool = False


def parse(params: Params) -> PoolSpec:
    spec = parse_pool(params)
    if not params["record_in_netbox"]:
        return spec
    if kinds.is_prefix_pool(spec.ref.kind):
        raise InvalidInput("record_in_netbox does not go with prefixes: it records single addresses. Leave it out.")
    if spec.layout and spec.layout.prefix == 0:
        raise InvalidInput("record_in_netbox needs a prefix of at least 1, as NetBox has no address with /0.")
    recording = Recording(_name(params, "netbox_tenant"), _name(params, "netbox_vrf"))
    return RecordedPool(**vars(spec), recording=recording, create_tenant=params["create_tenant"], move=params["move"])


def _name(params: Params, option: str) -> str | None:
    name: str = (params[option] or "").strip()
    if not storable.is_name(name):
        raise InvalidInput(f"{option} is {storable.shown(name)}, which nothing in NetBox can be called. Correct it.")
    return name or None


def is_recorded(ref: Ref, pool: Obj | None) -> bool:
    """Whether the stored pool asks for records."""
    return kinds.is_annotated(pool, ANNOTATION) and not kinds.is_prefix_pool(ref.kind)


def recording_of(ref: Ref, pool: Obj | None) -> Recording | None:
    """What the stored pool asks for. Anyone who may edit the pool can have written it, so it is checked."""
    if not is_recorded(ref, pool):
        return None
    try:
        recording = Recording(**json.loads(dig(pool, "metadata", "annotations", ANNOTATION)))
        names = (recording.netbox_tenant, recording.netbox_vrf)
        if all(name is None or storable.is_name(name) for name in names) and isinstance(recording.protected, bool):
            return recording
    except (ValueError, TypeError, RecursionError):
        pass
    msg = f"The annotation {ANNOTATION} of {ref} is not Berth's. Remove it, or run the task that keeps the pool."
    raise BerthError(PoolReason.POOL_INVALID, msg)
