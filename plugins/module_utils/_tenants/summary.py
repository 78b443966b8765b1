"""The end of a run: one table for people, and one artifact for each tenant."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .._core import table as text_table
from .._core.report import Result
from .sections import SECTIONS

_DETAILED = 20  # With more tenants than this, each gets one line.
_MOST_ROWS = 1500
_LONGEST_NOTE = 240
_VALUES = ("address", "prefix", "server", "endpoint")


def counts(results: Sequence[Result]) -> dict[str, int]:
    return dict(Counter(result["status"] for result in results), changed=sum(r["changed"] for r in results))


def _value(item: Result) -> str:
    if item["status"] != "ready":
        return f"{item['status']}: {item['msg']}"
    if item.get("start_address"):
        return f"{item['start_address']} to {item['end_address']}"
    if item.get("counts"):
        return f"{item['counts']['total']} addresses"
    if item.get("instances"):
        return f"{len(item['instances'])} running"
    return next((str(item[key]) for key in _VALUES if item.get(key)), "known once it is made")


def _details(result: Result) -> Iterator[tuple[str, str]]:
    for section in (section for section in SECTIONS if section.key in result):
        if section.by_name:
            yield from ((f"{section.key}.{name}", _value(item)) for name, item in result[section.key].items())
        else:
            yield section.key, _value(result[section.key])


def _note(result: Result) -> str:
    if result["status"] != "absent":
        return str(result["msg"])
    removed = sum(item["changed"] for item in result.get("removed", ()))
    return f"{removed} removed" if result["changed"] else "nothing found to remove"


def _rows(result: Result, *, detailed: bool) -> Iterator[list[str]]:
    lead = [result["name"], result["status"], "yes" if result["changed"] else "no"]
    lines = list(_details(result)) if detailed else []
    if not lines or (result["msg"] and not any(result["status"] in value for _, value in lines)):
        lines.append(("", _note(result)))
    for field, value in lines:
        yield [*lead, *([field] if detailed else []), value if detailed else value[:_LONGEST_NOTE]]
        lead = ["", "", ""]


def table(results: Sequence[Result]) -> str:
    """Of a very large fleet, those that need attention are listed first and the rest are counted."""
    detailed = len(results) <= _DETAILED
    listed = results
    if len(results) > _MOST_ROWS:
        listed = sorted(results, key=lambda result: (not result["failed"], not result["msg"]))[:_MOST_ROWS]
    heading = ["TENANT", "STATUS", "CHANGED", *(["ITEM", "VALUE"] if detailed else ["NOTE"])]
    rows = [row for result in listed for row in _rows(result, detailed=detailed)]
    totals = ", ".join(f"{count} {status}" for status, count in counts(results).items())
    return f"{text_table.render([heading, *rows])}\n\nTenants: {totals}"


def artifact_key(tenant: str) -> str:
    """A valid variable name that no other tenant has, as AWX merges slices' artifacts by top-level key."""
    suffix = "" if re.fullmatch("[A-Za-z0-9-]+", tenant) else f"__{hashlib.sha256(tenant.encode()).hexdigest()[:8]}"
    return f"berth_tenant_{re.sub('[^A-Za-z0-9]', '_', tenant)}{suffix}"


def artifacts(results: Iterable[Result]) -> Result:
    """In the form that ``set_stats`` returns."""
    data = {
        artifact_key(result["name"]): {key: value for key, value in result.items() if key not in ("diff", "warnings")}
        for result in results
    }
    return {"data": data, "per_host": False, "aggregate": False}
