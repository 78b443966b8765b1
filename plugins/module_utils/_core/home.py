"""A tenant's home: the management cluster that holds its objects, known by the uids of two namespaces."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from .errors import RequestFailed
from .kube.client import Kube
from .kube.kinds import NAMESPACE, Obj, Ref
from .kube.names import possible_namespaces

_SYSTEM = "kube-system"
_NONE = "none"


@dataclass(frozen=True)
class Home:
    """Either uid is empty where it could not be read. With neither, the tenant has nothing in any cluster."""

    system: str = ""
    """The uid of kube-system, which outlasts the tenant's namespace."""
    namespace: str = ""
    """The uid of the tenant's namespace, which an account that is confined to it can read."""

    @classmethod
    def parse(cls, text: str) -> Home:
        system, _, namespace = text.partition("/")
        return NO_CLUSTER if text == _NONE else cls(system, namespace)

    @property
    def is_cluster(self) -> bool:
        return bool(self.system or self.namespace)

    def matches(self, other: Home | None) -> bool:
        """Whether both are in one cluster. Either uid is enough."""
        if other is None:
            return False
        same_system = bool(self.system) and self.system == other.system
        same_namespace = bool(self.namespace) and self.namespace == other.namespace
        return same_system or same_namespace

    def completed_by(self, stored: Home | None) -> Home:
        """This home, with the uids that only an earlier run in the same cluster could read."""
        if stored is None or not self.matches(stored):
            return self
        return Home(self.system or stored.system, self.namespace or stored.namespace)

    def describe(self) -> str:
        if self.system:
            return f"the cluster whose kube-system has the uid {self.system}"
        return f"the cluster that has a namespace with the uid {self.namespace}"

    def __str__(self) -> str:
        """The stored form."""
        return f"{self.system}/{self.namespace}" if self.is_cluster else _NONE


NO_CLUSTER = Home()


@dataclass(frozen=True)
class Identity:
    """What the connected cluster shows of itself."""

    server: str
    uids: Mapping[str, str]
    """Of kube-system and the namespaces that were asked for, as far as they exist and may be read."""
    forbidden: frozenset[str] = frozenset()
    """Those that may not be read."""

    @classmethod
    def read(cls, kube: Kube, namespaces: Collection[str]) -> Identity:
        refs = [NAMESPACE.ref(None, name) for name in sorted(possible_namespaces([_SYSTEM, *namespaces]))]
        found, forbidden = _readable(kube, refs)
        uids = {ref.name: obj["metadata"]["uid"] for ref, obj in found.items()}
        return cls(kube.transport.endpoint.server, uids, frozenset(forbidden))

    def is_hidden_from(self, namespace: str) -> bool:
        """Whether the account of a tenant in this namespace can read neither uid, and so cannot tell where it is."""
        return {_SYSTEM, namespace} <= self.forbidden

    def home(self, namespace: str) -> Home | None:
        """The home of a tenant in this namespace, or None if neither uid is known."""
        home = Home(self.uids.get(_SYSTEM, ""), self.uids.get(namespace, ""))
        return home if home.is_cluster else None

    def is_home(self, home: Home) -> bool:
        return home.system == self.uids.get(_SYSTEM) or home.namespace in self._all_uids

    @cached_property
    def _all_uids(self) -> frozenset[str]:
        return frozenset(self.uids.values())


def _readable(kube: Kube, refs: Collection[Ref]) -> tuple[dict[Ref, Obj], set[str]]:
    """The namespaces that exist, and the names of those that may not be read."""
    try:
        return kube.find(refs), set()
    except RequestFailed as error:
        if not kube.lacks_right(error, NAMESPACE, "list"):
            raise
    found, forbidden = {}, set()
    for ref in refs:  # An account that is confined to some namespaces may read only those.
        try:
            if namespace := kube.get(ref):
                found[ref] = namespace
        except RequestFailed as error:
            if error.status != 403:
                raise
            forbidden.add(ref.name)
    return found, forbidden
