"""A pool's record in NetBox, and the line in its comments that says whose it is. The formats are stored. Pure.

A record has no restoration hash and no claim's line, so nothing that serves NetBox claims takes it for one.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..._core.home import Home
from ..._core.kube.kinds import Ref, dig
from ..._core.libraries import optional
from ..._core.netbox.client import Row
from ..._netbox.model import marks
from ..._pools import kinds
from ..._pools.kinds import Key
from ..._pools.model.addresses import text

with optional():
    from netaddr import IPAddress

STEM = "Berth pool "
"""How every description starts. NetBox can search descriptions, and not comments."""
GATEWAY = "gateway"
ROLE, TASK = "role", "task"
_LONGEST_HEAD = 150
_LONGEST_DESCRIPTION = 200
_LINE = re.compile(rf"^[ \t]*{re.escape(marks.OPENING)} (pool=.*)$", re.MULTILINE)
_NAME = re.compile(r"(?:([a-z0-9-]{1,63})/)?([a-z0-9.-]{1,253})")


def name_of(pool: Ref) -> str:
    return f"{pool.namespace}/{pool.name}" if pool.namespace else pool.name


def head(pool: Ref) -> str:
    """How the descriptions of this pool's records start."""
    return f"{STEM}{name_of(pool)}:"[:_LONGEST_HEAD]


@dataclass(frozen=True)
class Holder:
    """The claim that has an address."""

    key: Key
    uid: str
    """Of its IPAddress. An address that is given again thus changes the record, and stops a deletion under way."""
    made_by: str | None = None
    """``ROLE`` or ``TASK``. None for a claim that Berth did not make, such as a Machine's."""
    tenant: str | None = None

    def __str__(self) -> str:
        return "/".join(self.key)


@dataclass(frozen=True)
class PoolMark:
    pool: Ref
    uid: str
    """The pool's. Only that same pool can show that the address was released."""
    ip: str
    """So that a copy of the comments on another record does not make that Berth's."""
    installation: str
    holder: Holder | None = None
    """None for the gateway."""
    tenant: str | None = None
    home: Home | None = None
    protected: bool = False

    @classmethod
    def find(cls, comments: str) -> PoolMark | None:
        lines = _LINE.findall(comments)
        if not lines:
            return None
        words = dict(word.partition("=")[::2] for word in lines[-1].split())
        pool, holder = _NAME.fullmatch(words["pool"]), _NAME.fullmatch(words.get("holder", ""))
        if not (pool and holder and (holder[1] or holder[2] == GATEWAY)):
            return None
        held = Holder((holder[1], holder[2]), words.get("held", ""), words.get("by"), words.get("for"))
        return cls(
            pool=kinds.POOL_KIND["namespace" if pool[1] else "cluster", "address"].ref(pool[1], pool[2]),
            uid=words.get("uid", ""),
            ip=words.get("ip", ""),
            installation=words.get("installation", ""),
            holder=held if holder[1] else None,
            tenant=words.get("tenant"),
            home=Home.parse(words["home"]) if words.get("home", "").strip("/") else None,
            protected=words.get("protected") == "true",
        )

    def __str__(self) -> str:
        holder = self.holder
        words = {
            "pool": name_of(self.pool),
            "uid": self.uid,
            "ip": self.ip,
            "holder": holder or GATEWAY,
            "held": holder and holder.uid,
            "by": holder and holder.made_by,
            "for": holder and holder.tenant,
            "installation": self.installation,
            "tenant": self.tenant,
            "home": self.home,
            "protected": self.protected and "true",
        }
        return " ".join((marks.OPENING, *(f"{name}={value}" for name, value in words.items() if value)))

    @property
    def description(self) -> str:
        return f"{head(self.pool)} {self.holder or GATEWAY}"[:_LONGEST_DESCRIPTION]

    def added_to(self, comments: str) -> str:
        """The comments with this line in place of an earlier one. What people wrote stays."""
        written = _LINE.sub("", comments.replace("\r\n", "\n")).strip()
        return f"{written}\n\n{self}".strip()


@dataclass(frozen=True)
class Vrf:
    id: int | None = None
    name: str | None = field(default=None, compare=False)
    rd: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, row: Row) -> Vrf:
        vrf = row["vrf"]
        return cls(vrf["id"], vrf["name"], vrf.get("rd")) if vrf else cls()

    def is_called(self, name: str) -> bool:
        return name in (self.name, self.rd) if self.id else name.lower() == "global"

    def __str__(self) -> str:
        return self.name or "global"


@dataclass(frozen=True, eq=False)
class Entry:
    """One of NetBox's IP addresses. With a mark it is some pool's record."""

    row: Row
    ip: IPAddress
    vrf: Vrf
    mark: PoolMark | None

    @classmethod
    def of(cls, row: Row) -> Entry:
        return cls(row, IPAddress(row["address"].partition("/")[0]), Vrf.of(row), mark_of(row))

    @property
    def id(self) -> int:
        return int(self.row["id"])

    @property
    def holder(self) -> Holder | None:
        return self.mark.holder if self.mark else None

    @property
    def netbox_tenant(self) -> str | None:
        name: str | None = dig(self.row, "tenant", "name")
        return name

    def __str__(self) -> str:
        return text(self.ip) + (f" in VRF {self.vrf}" if self.vrf.id else "")


def mark_of(row: Row) -> PoolMark | None:
    """The mark that makes an IP address a pool's record. One that a NetBox claim has adopted is that claim's."""
    comments = row.get("comments") or ""
    mark = PoolMark.find(comments)
    if mark is None or marks.Mark.find(comments):
        return None
    return mark if mark.ip == text(IPAddress(row["address"].partition("/")[0])) else None
