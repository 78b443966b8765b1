"""The end of a run: the plan for people, and the artifacts."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from .._core import table as text_table
from .._core.engine.outcome import Status
from .._core.engine.stage import Section
from .._core.reasons import pointer
from .._core.task.report import Result, first_lines, with_pointer
from .._outputs.stage import SECTION as OUTPUTS
from .plan import build, text
from .plan.model import Plan, TenantPlan
from .plan.wording import cut
from .sections import SECTIONS
from .tenant_run import TenantRun

FLEET = "berth_fleet"
_DETAILED = 20  # With more tenants than this, each gets one line.
_MOST_ROWS = 1500
_MOST_ITEMS = 200  # Rows of one tenant.
_MOST_FAILURES = 10
_LONGEST_NAME = 100
_LONGEST_NOTE = 240
_LONGEST_MESSAGE = 4000
_ALL_MESSAGES = 64_000  # What the items of one tenant may say together.
_FOR_ANSIBLE = ("diff", "warnings", "exception", "help")


def _items(result: Result) -> Iterator[tuple[Section, str, Result]]:
    """An onboarded tenant's items, each with its section and its path in the result."""
    for section in SECTIONS:
        if section.key not in result or section is OUTPUTS:  # The outputs are plain values.
            continue
        if section.by_name:
            yield from ((section, f"{section.key}.{name}", item) for name, item in result[section.key].items())
        else:
            yield section, section.key, result[section.key]


def _outputs(result: Result) -> Result:
    return dict(result.get(OUTPUTS.key, {}))


def shorten(result: Result) -> Result:
    """Cut a tenant's messages, in place. They can quote its variables, or what its cluster said."""
    items = [*result.get("removed", ()), *(item for _, _, item in _items(result))]
    with_message = [item for item in items if item["msg"]]
    for item in with_message:
        share = max(_LONGEST_NAME, _ALL_MESSAGES // len(with_message))
        item["msg"] = cut(item["msg"], min(share, _LONGEST_MESSAGE))
    result["msg"] = cut(result["msg"], _LONGEST_MESSAGE)
    if "warnings" in result:
        result["warnings"] = [cut(warning, _LONGEST_MESSAGE) for warning in result["warnings"]]
    return result


def result_of(run: TenantRun) -> Result:
    """``tenant_result``, with the tenant's plan. A failure says where the manual explains it."""
    result: Result = shorten(run.result()) | {"plan": build.plan_of(run).to_data()}
    return result | {"help": pointer([result["reason"]])} if result["failed"] else result


def censored(result: Result) -> Result:
    """What the end of a run may say of a tenant under ``no_log``."""
    shown = {key: result[key] for key in ("name", "status", "changed", "failed")} | {"msg": "hidden by no_log"}
    return shown | {"plan": build.hidden(TenantPlan.from_data(result["plan"])).to_data()}


def plan_of(results: Iterable[Result], freed: Iterable[str] = ()) -> Plan:
    """The whole run's plan, from its tenants' results and the expired holds that it frees."""
    tenants = tuple(TenantPlan.from_data(result["plan"]) for result in results)
    return Plan(tenants, tuple(map(build.freed_hold, freed)))


def ending(results: Sequence[Result], freed: Iterable[str], paint: text.Paint, *, verbose: bool) -> str:
    """What a run prints last: what changes. Under ``-v``, a table of all that the tenants have comes before it."""
    plan = text.render(plan_of(results, freed), paint)
    return f"{table(results)}\n\n{plan}" if verbose and results else plan


def counts(results: Sequence[Result]) -> dict[str, int]:
    return dict(Counter(result["status"] for result in results), changed=sum(r["changed"] for r in results))


def _value(section: Section, item: Result) -> str:
    if item["status"] != Status.READY:
        return f"{item['status']}: {item['msg']}"
    return section.shows(item) or "known once it is made"


def _note(result: Result) -> str:
    if result["msg"] or result["status"] != Status.ABSENT:
        return str(result["msg"])
    removed = sum(item["changed"] for item in result.get("removed", ()))
    if ends := [item["held_until"] for item in result.get("removed", ()) if item.get("held_until")]:
        return f"{removed} removed, {len(ends)} of them held in NetBox until {max(ends)}"
    return f"{removed} removed" if result["changed"] else "nothing found to remove"


def _lead(result: Result) -> list[str]:
    return [cut(result["name"], _LONGEST_NAME), result["status"], "yes" if result["changed"] else "no"]


def _detailed_rows(result: Result) -> Iterator[list[str]]:
    """A row for each item, and one for the tenant's note unless an item already shows its trouble."""
    lines = [(path, _value(section, item)) for section, path, item in _items(result)]
    lines += [(f"{OUTPUTS.key}.{name}", cut(str(value), _LONGEST_NOTE)) for name, value in _outputs(result).items()]
    if len(lines) > _MOST_ITEMS:
        lines[_MOST_ITEMS:] = [("...", f"and {len(lines) - _MOST_ITEMS:,} more in tenant_result")]
    is_explained = not result["msg"] or any(result["status"] in value for _, value in lines)
    if not (lines and is_explained):
        lines.append(("", _note(result)))
    lead = _lead(result)
    for path, value in lines:
        yield [*lead, cut(path, _LONGEST_NAME), value]
        lead = ["", "", ""]


def _gravest(results: Sequence[Result]) -> Sequence[Result]:
    """As many as the table holds. Of a larger fleet, those that need attention come first."""
    if len(results) <= _MOST_ROWS:
        return results
    return sorted(results, key=lambda result: (not result["failed"], not result["msg"]))[:_MOST_ROWS]


def table(results: Sequence[Result]) -> str:
    """A row for each item of a few tenants, or for each of many tenants, and the totals."""
    if len(results) <= _DETAILED:
        heading = ["ITEM", "VALUE"]
        rows = [row for result in results for row in _detailed_rows(result)]
    else:
        heading = ["NOTE"]
        rows = [[*_lead(result), cut(_note(result), _LONGEST_NOTE)] for result in _gravest(results)]
    rendered = text_table.render([["TENANT", "STATUS", "CHANGED", *heading], *rows])
    totals = ", ".join(f"{count} {status}" for status, count in counts(results).items())
    return f"{rendered}\n\nTenants: {totals}"


def artifact_key(tenant: str) -> str:
    """A valid variable name that no other tenant has, as AWX merges slices' artifacts by top-level key."""
    suffix = "" if re.fullmatch("[A-Za-z0-9-]+", tenant) else f"__{hashlib.sha256(tenant.encode()).hexdigest()[:8]}"
    return f"berth_tenant_{re.sub('[^A-Za-z0-9]', '_', tenant)}{suffix}"


def of_fleet(results: Sequence[Result]) -> Result:
    """The one artifact of a run with ``tenant_summary_only``. It names only the tenants that need attention."""

    def reasons(status: Status) -> dict[str, str | None]:
        return {result["name"]: result.get("reason") for result in results if result["status"] == status}

    totals = dict.fromkeys(map(str, Status), 0) | counts(results)
    changed = [result["name"] for result in results if result["changed"]]
    return {"counts": totals, "changed": changed, "waiting": reasons(Status.WAITING), "failed": reasons(Status.FAILED)}


def failures(results: Sequence[Result]) -> Result | None:
    """The result of a task that fails for all the tenants that did, or None if none did."""
    failed = [result for result in results if result["failed"]]
    if not failed:
        return None
    lines = [f"{result['name']}: {cut(result['msg'], _LONGEST_NOTE)}" for result in failed]
    msg = "\n".join([f"{len(failed)} of {len(results)} tenants failed.", *first_lines(lines, _MOST_FAILURES)])
    reasons = [result["reason"] for result in failed if "reason" in result]  # no_log hides it.
    failure = {"failed": True, "status": str(Status.FAILED), "reason": failed[0].get("reason"), "msg": msg}
    return with_pointer(failure, reasons)


def artifacts(results: Iterable[Result]) -> Result:
    """An artifact for each tenant, in the form that ``set_stats`` returns."""
    data = {
        artifact_key(result["name"]): {key: value for key, value in result.items() if key not in _FOR_ANSIBLE}
        for result in results
    }
    return {"data": data, "per_host": False, "aggregate": False}
