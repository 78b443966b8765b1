"""What a plan may ask of Argo CD, through either backend."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.engine.outcome import Change
from ..._core.engine.plan import Read, Steps, Warn
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..entry import Entry, change
from ..plan.applications import Action, Usage, in_use, left_to_their_sets
from ..servers import Servers
from ..spec import Spec


@dataclass(frozen=True)
class EntryWrite:
    """Create, change or delete an entry. It is a conflict if the entry is no longer ``old``."""

    old: Entry | None
    new: Entry | None

    def send(self, servers: Servers) -> Entry | None:
        return servers.argocd.write(self.old, self.new)

    def predict(self, servers: Servers) -> Entry | None:
        return self.new

    def describe(self) -> Change:
        return change(self.old, self.new)


class IsNamespaceMissing(Read):
    """Whether Argo CD's namespace is known not to exist."""

    def fetch(self, servers: Servers) -> bool:
        return servers.argocd.is_missing


class ExpectNamespace(Read):
    """Fail as a new entry would without Argo CD's namespace. Only an exact preview asks: a real write finds out."""

    def fetch(self, servers: Servers) -> None:
        argocd = servers.argocd
        if servers.mode.check and servers.mode.exact and argocd.is_missing:
            raise BerthError(Reason.NAMESPACE_MISSING, f"Namespace {argocd.location} does not exist. Create it first.")


@dataclass(frozen=True)
class FindUsage(Read):
    """The Applications that this action on the entry would affect."""

    entry: Entry
    action: Action

    def fetch(self, servers: Servers) -> Usage:
        return servers.argocd.usage(self.entry, self.action)


def refuse_if_in_use(spec: Spec, entry: Entry, action: Action) -> Steps[None]:
    """Refuse to move, rename or remove a cluster from under its Applications."""
    if spec.force or not entry.listed:
        return
    try:
        usage: Usage = yield FindUsage(entry, action)
    except BerthError as error:
        msg = f"Cannot tell whether Applications use the cluster, a check that force skips: {error.msg}"
        raise BerthError(error.reason, msg) from None
    for doubt in usage.doubts:
        yield Warn(doubt)
    if usage.left_to_sets:
        yield Warn(left_to_their_sets(entry, usage.left_to_sets))
    if usage.obstacles:
        raise in_use(entry, usage.obstacles, action)
