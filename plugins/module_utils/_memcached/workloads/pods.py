"""A StatefulSet's pods as they are stored, where admission may have put other containers beside memcached."""

from __future__ import annotations

from ..._core.kube.kinds import Obj, dig


def server_of(stateful_set: Obj | None) -> Obj:
    """The container called memcached. In an adopted StatefulSet that has none, it is the first."""
    containers: list[Obj] = dig(stateful_set, "spec", "template", "spec", "containers") or [{}]
    return next((container for container in containers if container.get("name") == "memcached"), containers[0])
