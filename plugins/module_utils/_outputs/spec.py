"""One item's options, checked: the ConfigMap and what it is to hold."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from .._core.engine.capability import ITEM_OPTIONS
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import Kind, Ref
from .._core.kube.marks.ownership import Owner
from .._core.task.options import Options, Params
from .values import as_texts, checked_name

CONFIG_MAP = Kind("", "v1", "configmaps", "ConfigMap")
COMPONENT = "outputs"
OPTIONS: Options = ITEM_OPTIONS | {
    "namespace": {"type": "str"},
    "values": {"type": "dict"},
    "keep": {"type": "list", "elements": "str"},
}


@dataclass(frozen=True)
class Spec:
    ref: Ref
    owner: Owner
    present: bool = False
    values: Mapping[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()
    """The names whose stored value stays."""
    adopt: bool = False


def parse(params: Params) -> Spec:
    name = names.label_value(params["name"], "name")
    ref = CONFIG_MAP.ref(names.dns_label(params["namespace"], "namespace"), config_map_name(name))
    owner = Owner.parse(COMPONENT, name, params)
    if params["state"] == "absent":
        return Spec(ref, owner)
    if params["values"] is None and params["keep"] is None:
        raise InvalidInput("values is required, such as {api_ip: 10.20.0.3}.")
    values = as_texts(params["values"] or {})
    keep = tuple(checked_name(kept) for kept in params["keep"] or ())
    return Spec(ref, owner, present=True, values=values, keep=keep, adopt=params["adopt"])


def config_map_name(name: str) -> str:
    """``<name>-outputs``. A host's name may have characters that a ConfigMap's may not, and then gets a short hash."""
    try:
        stem = names.dns_name(name, "name")
    except InvalidInput:
        stem = f"{re.sub('[^a-z0-9]', '-', name.lower())}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return f"{stem}-outputs"
