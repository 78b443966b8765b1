"""What can stand in for another list of IPAddresses, which is the dearest read that pools need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field

from ..._core.errors import RequestFailed
from ..._core.kube.client import PAGE, Kube
from ..._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from ..._core.kube.writes import KubeWrite
from ..._core.task.context import Context
from .. import kinds
from ..kinds import Key
from ..model.occupant import Occupant
from ..spec import ClaimSpec

Addresses = dict[Key, Occupant]
LONG = PAGE
"""Up to this many addresses come in one page, and are simply listed again."""
_WATCH_SECONDS = 5


@dataclass(frozen=True)
class PoolsRead:
    """Pools, and the list of their addresses that was read after them."""

    pools: Mapping[Ref, Obj | None]
    addresses: Addresses

    def shows_settled(self, spec: ClaimSpec, claim: Obj | None) -> bool:
        """Whether the claim is to stay, and had its confirmed address in one of these pools already."""
        occupant = self.addresses.get(spec.key)
        if claim is None or occupant is None or not spec.present or spec.previous:
            return False
        if is_terminating(claim) or is_terminating(occupant.obj) or occupant.is_pending:
            return False
        is_in_pool = occupant.pool in self.pools and occupant.pool == kinds.pool_of(claim)
        return is_in_pool and kinds.is_bound(claim) and occupant.is_controlled_by(claim)


class Handover:
    """The role serves pools just before their claims. If it wrote nothing, settled claims can rest on the same read."""

    def __init__(self, context: Context) -> None:
        self.read: PoolsRead | None = None

    def take(self) -> PoolsRead | None:
        read, self.read = self.read, None
        return read


@dataclass
class _LongList:
    namespace: str | None
    version: str
    addresses: Addresses
    created: set[str] = field(default_factory=set)
    """The versions of the addresses that this client has created since."""


class CatchUp:
    """Brings a long list up to the client's own proposals, from the server's events.

    Events come in the order of their commits. So the result is the list as it was just after the last proposal: it
    contains every proposal and every earlier rival, which is what a confirmation needs.

    A round reads its claims and pools before its list. To keep that order, they must not have changed since the
    proposals were made. That, and any write but a successful create, calls for a new list.
    """

    def __init__(self, address_kind: Kind) -> None:
        self._kind = address_kind
        self._list: _LongList | None = None
        self._versions: dict[Ref, str | None] = {}

    def keep(self, namespace: str | None, version: str, addresses: Addresses) -> None:
        self._list = _LongList(namespace, version, dict(addresses)) if len(addresses) > LONG else None

    def forget(self) -> None:
        self._list = None

    def saw(self, asked: Iterable[Ref], found: Mapping[Ref, Obj]) -> None:
        for ref in asked:
            version = _version(found.get(ref))
            is_news = ref not in self._versions or self._versions[ref] != version
            if is_news and self._list and self._list.created:
                self.forget()
            self._versions[ref] = version

    def wrote(self, write: KubeWrite, answer: Obj | None) -> None:
        kept, version = self._list, _version(answer)
        if kept is None or write.verb != "create" or version is None:
            self.forget()
        elif write.ref.kind == self._kind:
            kept.created.add(version)
        else:
            self._versions[write.ref] = version

    def addresses(self, kube: Kube, namespace: str | None) -> Addresses | None:
        """None if only a new list will do, as for an account that may not watch."""
        kept, self._list = self._list, None
        if kept is None or kept.namespace != namespace or not kept.created:
            return None
        events = kube.events(self._kind, namespace, kept.version, _WATCH_SECONDS)
        with suppress(RequestFailed), closing(events):
            for change, obj in events:
                if change == "BOOKMARK":
                    continue
                if change == "DELETED":
                    kept.addresses.pop(kinds.key_of(obj), None)
                else:
                    kept.addresses[kinds.key_of(obj)] = Occupant.of(obj)
                kept.created.discard(obj["metadata"]["resourceVersion"])
                if not kept.created:
                    return kept.addresses
        return None


def _version(obj: Obj | None) -> str | None:
    version: str | None = dig(obj, "metadata", "resourceVersion")
    return version
