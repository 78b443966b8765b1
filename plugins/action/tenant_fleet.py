"""The steps of the ``tenant`` role."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.task.environment import applied
from ..module_utils._core.task.options import Params, validate
from ..module_utils._core.task.report import Result
from ..module_utils._tenants import fleet, selection, summary
from ..module_utils._tenants.sections import TAGS
from ..module_utils._tenants.selection import GROUP
from ..modules.tenant_fleet import OPTIONS
from ..plugin_utils._local_action import failure
from ..plugin_utils._play import Keywords, PlayAction
from ..plugin_utils._variables import Variables

_TaskVars = Mapping[str, Any]


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        steps = {"name": self._name, "stages": self._stages, "serve": self._serve, "table": self._table}
        try:
            params = validate(OPTIONS, self.arguments)
            return self.finish({"changed": False} | steps[params["step"]](params, task_vars or {}))
        except Exception as error:
            return self.finish(failure(error))

    def _name(self, params: Params, task_vars: _TaskVars) -> Result:
        tenants = selection.to_offboard(params["tenants"], task_vars["groups"])
        if Variables(lambda: dict(task_vars), self._templar)["tenant_state"] != "absent":
            raise InvalidInput("tenant_state is set in a way that overrides offboarding, such as with -e. Unset it.")
        listed = task_vars["groups"].get(GROUP, ())
        unlisted = [name for name in tenants if name not in listed]
        if unlisted != tenants and (problem := selection.inventory_problem(self.unparsed_sources, has_group=True)):
            raise InvalidInput(problem)  # The inventory decides for a listed tenant, whose protection may be unread.
        warnings = [selection.unlisted_warning(name, listed) for name in unlisted]
        if left_out := [name for name in tenants if not self.is_within_limit(name, GROUP)]:
            warnings.append(f"Not offboarded, as --limit leaves them out: {', '.join(left_out)}. Run without it.")
        return {"tenants": tenants, "unlisted": unlisted, "warnings": warnings}

    def _stages(self, params: Params, task_vars: _TaskVars) -> Result:
        return {"stages": self._selected_stages(task_vars)}

    def _selected_stages(self, task_vars: _TaskVars) -> list[str]:
        return [stage for stage, tags in TAGS.items() if self.is_selected(tags, task_vars)]

    def _serve(self, params: Params, task_vars: _TaskVars) -> Result:
        """This host's result. The first host to get here serves its companions too, and leaves theirs as notes."""
        if task_vars.get("_berth_group_expected") and not task_vars["groups"].get(GROUP):
            return self._without_tenants(task_vars)
        own = f"tenant {task_vars['inventory_hostname']}"
        with self.notes.locked():
            if result := self.notes.take(own):
                return dict(result)
            self._serve_companions(task_vars)
            return dict(self.notes.take(own))

    def _without_tenants(self, task_vars: _TaskVars) -> Result:
        if problem := selection.inventory_problem(self.unparsed_sources, has_group=GROUP in task_vars["groups"]):
            raise InvalidInput(problem)
        return {"warnings": [f"The group {GROUP} has no hosts, so no tenant was served."]}

    def _serve_companions(self, task_vars: _TaskVars) -> None:
        host, companions = task_vars["inventory_hostname"], self.companions(task_vars)
        seen = set(self.notes.extend("seen", companions)) - {host}
        names = [name for name in companions if name not in seen]
        stages = self._selected_stages(task_vars)
        tags = [*task_vars["ansible_run_tags"], *task_vars["ansible_skip_tags"]]
        self.warn(selection.tag_warnings(tags, stages))

        results: dict[str, Result] = {}
        rows: dict[str, Result] = {}
        batches = self.batches(names, task_vars)
        for keywords, batch in batches.items():
            for name, result in zip(batch, self._serve_batch(batch, keywords, stages, task_vars), strict=True):
                results[name] = _with_artifact(result)
                rows[name] = summary.censored(result) if keywords.no_log else result | {"diff": []}
        self.notes.extend("table", [rows[name] for name in names if name in rows])

        # Ansible judges the table's task by the first host. If that one cannot run it, the table is shown now.
        able = {name for keywords, batch in batches.items() if not keywords.error for name in batch}
        if names[0] not in able:
            _add_artifacts(results.values(), self._show_table())
        for name, result in results.items():
            self.notes.leave(f"tenant {name}", result)

    def _serve_batch(
        self, names: list[str], keywords: Keywords, stages: list[str], task_vars: _TaskVars
    ) -> list[Result]:
        with applied(dict(keywords.environment)):
            runs = fleet.gather(self.hosts(names, keywords, task_vars), keywords.mode)
            holds = fleet.serve(runs, stages)
        if not keywords.no_log:
            self.warn(warning for hold in holds for warning in hold.get("warnings", ()))
        if freed := [hold["item"] for hold in holds if hold["changed"]]:
            self.notes.extend("freed", ["(hidden)"] * len(freed) if keywords.no_log else freed)
        for run in runs:
            selection.note_unserved(run, stages)
        return [summary.shorten(run.result()) for run in runs]

    def _table(self, params: Params, task_vars: _TaskVars) -> Result:
        with self.notes.locked():
            freed = self.notes.take("freed") or []
            if freed:
                self.show(f"\n{summary.freed_holds(freed)}")
            return {"changed": bool(freed), "ansible_stats": summary.artifacts(self._show_table())}

    def _show_table(self) -> list[Result]:
        """Print the tenants served since the last table. Return the failed, whose own statistics Ansible ignores."""
        rows = self.notes.take("table") or []
        if rows:
            self.show(f"\n{summary.table(rows)}")
        return [row for row in rows if row["failed"]]


def _with_artifact(result: Result) -> Result:
    """Ansible ignores the statistics of a failed task, so a failed tenant's artifact is published with the table."""
    return result if result["failed"] else result | {"ansible_stats": summary.artifacts([result])}


def _add_artifacts(results: Iterable[Result], failed: list[Result]) -> None:
    """Let a tenant that has not failed publish those that have."""
    if carrier := next((result for result in results if not result["failed"]), None):
        carrier["ansible_stats"]["data"] |= summary.artifacts(failed)["data"]
