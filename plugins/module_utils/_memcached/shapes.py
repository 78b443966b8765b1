"""The fields that Berth reads of other operators' kinds, whose definitions may validate nothing."""

from __future__ import annotations

from .._core.kube.kinds import Obj, Ref
from .._core.kube.shapes import CONDITIONS, check_shape
from .kinds import CERTIFICATE, CONTROL_PLANE, MEMCACHED, TOPOLOGY, VERSION

_STATUS = {"conditions": CONDITIONS, "containerImages": dict}
_TOPOLOGY_REF = {"name": str, "namespace": str}
_TEMPLATE = {"topologyRef": _TOPOLOGY_REF, "resources": dict}
_SHAPES = {
    MEMCACHED: {"spec": dict, "status": {"conditions": CONDITIONS, "readyCount": int, "serverListWithInet": [str]}},
    CERTIFICATE: {"spec": {"duration": str, "renewBefore": str}, "status": {"conditions": CONDITIONS}},
    TOPOLOGY: {"spec": {"affinity": dict, "topologySpreadConstraints": [dict]}},
    VERSION: {"spec": {"customContainerImages": dict}, "status": _STATUS},
    CONTROL_PLANE: {
        "spec": {"memcached": {"templates": dict}, "tls": {"podLevel": dict}, "topologyRef": _TOPOLOGY_REF},
    },
}


def check(ref: Ref, obj: Obj | None) -> None:
    if obj is not None and ref.kind in _SHAPES:
        check_shape(obj, _SHAPES[ref.kind], ref)


def check_status(ref: Ref, plane: Obj) -> None:
    check_shape(plane, {"status": _STATUS}, ref)


def check_template(name: str, template: object) -> None:
    check_shape(template, _TEMPLATE, f"The template {name}")
