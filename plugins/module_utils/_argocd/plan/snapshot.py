"""What a planner is given besides its spec: what has been read, and what earlier rounds have found out. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..._core.engine.job import Sent
from ..._core.errors import BerthError
from ..._core.http.endpoint import Endpoint
from ..entry import Entry
from ..target.snapshot import Target


@dataclass
class Snapshot:
    """One reading of an item's entries, and all that its plan has since read and written."""

    entries: Sequence[Entry]
    """Those that share the item's owner, name or server, as they were read."""
    location: str
    """Argo CD's namespace or URL."""
    can_reserve: bool
    """Whether an entry can be stored before it has a token."""
    due_at: datetime
    """A token is renewed if it is due at this moment."""
    is_planned: bool = False
    """Whether ``due_at`` is the time of a saved plan."""
    stored: Entry | None = None
    """The entry as the item has since written it."""
    has_new_token: bool = False
    """Whether that has a token which the target has just accepted."""
    _targets: list[Target] = field(default_factory=list)

    def target(self, endpoint: Endpoint) -> Target:
        """What has been seen of a target with this login."""
        for target in self._targets:
            if target.endpoint == endpoint:
                return target
        self._targets.append(Target(endpoint))
        return self._targets[-1]


@dataclass
class Progress:
    """What an item remembers when it starts over, because no server could tell it again."""

    sent: Sequence[Sent]
    """The job's own list of writes, which grows as they are made."""

    # Of a registration
    oldest_generation: int | None = None
    """Of the tokens that will do. Fixed in the first round, so that starting over does not rotate twice."""
    was_token_rejected: bool = False

    # Of a removal
    admin_failure: BerthError | None = None
    """Why the admin's kubeconfig could not clean the target."""
    is_done_with_target: bool = False

    @property
    def has_written(self) -> bool:
        return bool(self.sent)
