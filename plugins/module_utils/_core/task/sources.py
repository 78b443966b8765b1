"""Which servers a question goes to. An installation may lack NetBox or a cluster, but that is never passed over."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..errors import NotConfigured
from ..netbox.client import NetBox
from ..netbox.connection import url
from .context import Context

NETBOX, CLUSTER = "netbox", "cluster"


def _netbox(context: Context) -> NetBox:
    url(context.params)  # First, as an installation without NetBox need not have its library.
    return context.shared(NetBox)


_CLIENTS: dict[str, Callable[[Context], object]] = {NETBOX: _netbox, CLUSTER: lambda context: context.kube}
_TITLES = {NETBOX: "NetBox", CLUSTER: "The management cluster"}


@dataclass(frozen=True)
class Sources:
    read: tuple[str, ...]
    left_out: tuple[str, ...]
    """A sentence for each server that is not given."""

    @classmethod
    def of(cls, context: Context, named: Collection[str] | None) -> Sources:
        """The ``named`` servers, which must be given. Without any, those that are given, and one must be."""
        read, missing = [], {}
        for source, connect in _CLIENTS.items():
            if named and source not in named:
                continue
            try:
                connect(context)
                read.append(source)
            except NotConfigured as error:
                missing[source] = error.msg
        if missing and (named or not read):
            raise NotConfigured(" ".join(missing.values()))
        return cls(tuple(read), tuple(f"{_TITLES[source]} was not asked, as none is given." for source in missing))
