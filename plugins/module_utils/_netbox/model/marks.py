"""What Berth writes into a record's description and comments. These formats are stored, so they never change."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote, unquote

from ..._core import clock
from ..._core.home import Home

OPENING = "berth.infra:"
LIVE, UNCONFIRMED, RELEASED, HELD = "live", "unconfirmed", "released", "held"
LONGEST = 170  # Of "namespace/name // text", as netbox-operator cuts it.

_SIGNATURE = "// managed by Berth"
_OPERATOR_SIGNATURE = "// managed by netbox-operator, please don't edit it in Netbox unless you know what you're doing"
_LINE = re.compile(rf"^[ \t]*{re.escape(OPENING)} (claim=.*)$", re.MULTILINE)
_HEAD = re.compile(r"([a-z0-9-]+/[a-z0-9.-]+) //( |$)")
_TAIL = re.compile(r"\s*(// )?managed by (Berth|netbox-operator.*)$")


@dataclass(frozen=True)
class Mark:
    """One line of a record's comments: all that a run with no inventory needs to know."""

    claim: str
    """namespace/name"""
    installation: str
    tenant: str | None = None
    preserve: bool = False
    state: str = LIVE
    key: str | None = None
    """The claim's own hash, where the record carries that of another spelling."""
    parent: str | None = None
    """Where the value came from, when the options do not say."""
    managed: tuple[str, ...] = ()
    """The fields that Berth set, so that it clears them once they are dropped, and no others."""
    home: Home | None = None
    """Where the tenant's objects are. None if that is not known."""
    protected: bool = False
    until: datetime | None = None
    """When a hold ends, by NetBox's clock."""
    status: str | None = None
    """The status from before a hold, unless it was active."""
    served_by: str | None = None
    """The role's mark: see ``_core/kube/marks/served_by.py``."""
    named_after: str | None = None
    """What the tenant's objects are named after, if the inventory has said so."""
    renaming: str | None = None
    """The tenant's old name, while its rename is under way."""

    @classmethod
    def find(cls, comments: str) -> Mark | None:
        lines = _LINE.findall(comments)
        if not lines:
            return None
        words = dict(word.partition("=")[::2] for word in lines[-1].split())
        return cls(
            claim=words["claim"],
            installation=words.get("installation", ""),
            tenant=words.get("tenant"),
            preserve=words.get("preserve") == "true",
            state=words.get("state", LIVE),
            key=words.get("key"),
            parent=words.get("parent"),
            managed=tuple(unquote(name) for name in words.get("set", "").split(",") if name),
            home=Home.parse(words["home"]) if words.get("home", "").strip("/") else None,
            protected=words.get("protected") == "true",
            until=_moment(words.get("until", "")),
            status=words.get("status"),
            served_by=words.get("served-by") or None,
            named_after=words.get("named-after") or None,
            renaming=words.get("renaming-from") or None,
        )

    def __str__(self) -> str:
        words = {
            "claim": self.claim,
            "installation": self.installation,
            "tenant": self.tenant,
            "preserve": self.preserve and "true",
            "state": self.state != LIVE and self.state,
            "key": self.key,
            "parent": self.parent,
            "set": ",".join(quote(name, safe="") for name in self.managed),
            "home": self.home,
            "protected": self.protected and "true",
            "until": self.until and clock.stamp(self.until),
            "status": self.status,
            "served-by": self.served_by,
            "named-after": self.named_after,
            "renaming-from": self.renaming,
        }
        return " ".join((OPENING, *(f"{name}={value}" for name, value in words.items() if value)))


def _moment(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=UTC)
    except ValueError:
        return None


def comments(text: str, mark: Mark) -> str:
    return f"{text}\n\n{mark}".strip()


def confirmed(stored: str) -> str:
    """A new record's comments, which end with its mark, as they will be once it is confirmed."""
    text, opening, line = stored.rpartition(OPENING)
    return text + opening + line.replace(f" state={UNCONFIRMED}", "")


def comment_text(stored: str) -> str:
    """What people wrote: the comments without Berth's line and netbox-operator's signature."""
    return _LINE.sub("", stored.replace("\r\n", "\n")).strip().removesuffix(_OPERATOR_SIGNATURE).strip()


def signed_by_operator(stored: str) -> bool:
    return stored.rstrip().endswith(_OPERATOR_SIGNATURE)


def described_by_berth(stored: str) -> bool:
    return stored.rstrip().endswith(_SIGNATURE)


def head(claim: str) -> str:
    """How a claim's description starts, whether Berth or netbox-operator wrote it."""
    return f"{claim} // "[:LONGEST]


def description(claim: str, text: str) -> str:
    start = f"{claim} // {text}"[:LONGEST].rstrip() if text else f"{claim[:LONGEST]}"
    return f"{start} {_SIGNATURE}"


def is_cut(claim: str, text: str) -> bool:
    """Whether a description has no room for all of this text."""
    return len(f"{claim} // {text}") > LONGEST


def says(stored: str, claim: str, text: str) -> bool:
    """Whether a description gives this text, in either wording. Rewording it would only be undone."""
    theirs = f"{f'{claim} // {text}'[:LONGEST]} {_OPERATOR_SIGNATURE}"[:200].strip()
    return stored in (description(claim, text), theirs)


def claim_in(stored: str) -> str | None:
    match = _HEAD.match(stored)
    return match[1] if match else None


def description_text(stored: str) -> str:
    match = _HEAD.match(stored)
    return _TAIL.sub("", stored[match.end() :] if match else stored).strip()
