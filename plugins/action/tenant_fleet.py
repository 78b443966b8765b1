"""The steps of the ``tenant`` role."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ansible.utils.display import Display

from ..module_utils._core.engine.outcome import Outcome
from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.task.environment import applied
from ..module_utils._core.task.options import Params, validate
from ..module_utils._core.task.report import Result
from ..module_utils._tenants import summary
from ..module_utils._tenants.inventory import selection, spelling
from ..module_utils._tenants.inventory.selection import GROUP
from ..module_utils._tenants.renaming.inventory import PreviousNames
from ..module_utils._tenants.saved.reasons import changed, some
from ..module_utils._tenants.sections import TAGS
from ..module_utils._tenants.tenant_run import TenantRun
from ..modules.tenant_fleet import OPTIONS
from ..plugin_utils._colors import paint
from ..plugin_utils._local_action import collect_less_garbage, failure
from ..plugin_utils._notes import Notes
from ..plugin_utils._play import Keywords, PlayAction
from ..plugin_utils._saved_plans import SavedPlans
from ..plugin_utils._variables import Variables

_TaskVars = Mapping[str, Any]
_Batches = Mapping[Keywords, list[str]]
_RUN = Notes("run")


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        collect_less_garbage()
        steps = {
            "name": self._name,
            "stages": self._stages,
            "serve": self._serve,
            "table": self._table,
            "fleet": self._fleet,
            "verdict": self._verdict,
        }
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
        self._refuse_previous_names(tenants, listed, task_vars)
        warnings = [selection.unlisted_warning(name, listed) for name in unlisted]
        if left_out := [name for name in tenants if not self.is_within_limit(name, GROUP)]:
            warnings.append(f"Not offboarded, as --limit leaves them out: {', '.join(left_out)}. Run without it.")
        return {"tenants": tenants, "unlisted": unlisted, "warnings": warnings}

    def _refuse_previous_names(self, leaving: Sequence[str], listed: Sequence[str], task_vars: _TaskVars) -> None:
        """The other tenants are not part of an offboarding's play, so their variables are read here."""
        previous_names = PreviousNames()
        for host, variables in self.hosts(listed, Keywords(), task_vars):
            previous_names.read(host, variables)
        for name in leaving:
            if refusal := previous_names.refusal_to_offboard(name):
                raise refusal

    def _stages(self, params: Params, task_vars: _TaskVars) -> Result:
        """Also serve the play's tenants, so that ``serve`` only hands out their results.

        While every fork waits in ``serve``, Ansible spends processor time on polling for a free one.
        """
        will_be_served = self.is_selected(["always"], task_vars) and not _lacks_tenants(task_vars)
        if will_be_served and len(self.companions(task_vars)) > 1:
            try:
                self._serve_companions(task_vars)
            except Exception as error:  # This task's failure would be ignored.
                self.notes.leave(_note_of(task_vars["inventory_hostname"]), failure(error))
        return {"stages": self._selected_stages(task_vars)}

    def _selected_stages(self, task_vars: _TaskVars) -> list[str]:
        return [stage for stage, tags in TAGS.items() if self.is_selected(tags, task_vars)]

    def _serve(self, params: Params, task_vars: _TaskVars) -> Result:
        """This host's result. If ``stages`` has left none, it serves its companions too, and leaves theirs as notes."""
        if _lacks_tenants(task_vars):
            return self._without_tenants(task_vars)
        own = _note_of(task_vars["inventory_hostname"])
        with self.notes.locked():
            if result := self.notes.take(own):
                return dict(result)
            self._serve_companions(task_vars)
            return dict(self.notes.take(own))

    def _without_tenants(self, task_vars: _TaskVars) -> Result:
        if problem := selection.inventory_problem(self.unparsed_sources, has_group=GROUP in task_vars["groups"]):
            raise InvalidInput(problem)
        plans = self._saved_plans(task_vars)
        if plans.error:
            raise plans.error
        self.notes.leave("artifacts", plans.save())
        return {"warnings": [f"The group {GROUP} has no hosts, so no tenant was served."]}

    def _saved_plans(self, task_vars: _TaskVars) -> SavedPlans:
        plans = SavedPlans.read(Variables(lambda: dict(task_vars), self._templar), self.sources)
        if plans.to_apply:
            self.notes.leave("planned", [name for name, tenant in plans.to_apply.tenants.items() if tenant.writes])
        return plans

    def _fleet(self, params: Params, task_vars: _TaskVars) -> Result:
        """Serve all hosts and show the plan, in place of ``serve`` and ``table``. ``verdict`` then fails for them."""
        if _lacks_tenants(task_vars):
            return self._without_tenants(task_vars) | {"ansible_stats": self._show_fleet([])}
        names = self.companions(task_vars)
        self.notes.leave("seen", names)
        batches = self.batches(names, task_vars, is_included_once=True)
        results, rows = self._serve_batches(names, batches, self._saved_plans(task_vars), task_vars)
        hidden = _hidden(batches)
        for name, result in results.items():
            if name not in hidden:
                self.warn(result.get("warnings", ()))
                self.show_details(result)
        freed = self.notes.take("freed") or []
        statistics = self._show_fleet(rows, freed)
        self._look_for_unserved(task_vars)
        _RUN.leave("failures", summary.failures(rows))
        return {"changed": bool(freed) or any(row["changed"] for row in rows), "ansible_stats": statistics}

    def _show_fleet(self, rows: Sequence[Result], freed: Sequence[str] = ()) -> Result:
        self._show_ending(rows, freed)
        data = self.notes.take("artifacts") or {summary.FLEET: summary.of_fleet(rows)}
        return summary.artifacts([]) | {"data": data}

    def _serve_companions(self, task_vars: _TaskVars) -> None:
        host, companions = task_vars["inventory_hostname"], self.companions(task_vars)
        seen = set(self.notes.extend("seen", companions)) - {host}
        names = [name for name in companions if name not in seen]
        plans, batches = self._saved_plans(task_vars), self.batches(names, task_vars)
        results, rows = self._serve_batches(names, batches, plans, task_vars)
        self.notes.extend("table", rows)
        if not plans.paths:  # A plan's predictions must not reach later jobs as if they were the tenants' own.
            results = {name: _with_artifact(result) for name, result in results.items()}

        # Ansible judges the table's task by the first host. If that one cannot run it, the table is shown now.
        able = {name for keywords, batch in batches.items() if not keywords.error for name in batch}
        if names[0] not in able:
            _add_artifacts(results.values(), self._show_table())
        for name, result in results.items():
            self.notes.leave(_note_of(name), result)

    def _serve_batches(
        self, names: Sequence[str], batches: _Batches, plans: SavedPlans, task_vars: _TaskVars
    ) -> tuple[dict[str, Result], list[Result]]:
        """Each tenant's result, and what the end of the run may show of each."""
        stages = self._selected_stages(task_vars)
        tags = [*task_vars["ansible_run_tags"], *task_vars["ansible_skip_tags"]]
        self.warn(selection.tag_warnings(tags, stages))

        runs: dict[str, TenantRun] = {}
        for keywords, batch in batches.items():
            runs.update(zip(batch, self._serve_batch(batch, keywords, stages, plans, task_vars), strict=True))
        hidden = _hidden(batches)
        self._warn_of_variables(run for name, run in runs.items() if name not in hidden)
        self._save(plans, runs.values())

        results = {name: summary.result_of(runs[name]) for name in names if name in runs}
        rows = [summary.censored(each) if name in hidden else each | {"diff": []} for name, each in results.items()]
        return results, rows

    def _serve_batch(
        self, names: list[str], keywords: Keywords, stages: list[str], plans: SavedPlans, task_vars: _TaskVars
    ) -> list[TenantRun]:
        with applied(dict(keywords.environment)):
            hosts = self.hosts(names, keywords, task_vars)
            runs, holds = plans.serve(hosts, keywords.mode, stages, no_log=keywords.no_log)
        if not keywords.no_log:
            self.warn(warning for hold in holds for warning in hold.get("warnings", ()))
        if freed := [hold["item"] for hold in holds if hold["changed"]]:
            self.notes.extend("freed", ["(hidden)"] * len(freed) if keywords.no_log else freed)
        return runs

    def _warn_of_variables(self, runs: Iterable[TenantRun]) -> None:
        """Each name once, whatever the number of batches."""
        unknown = {name for run in runs for name in run.tenant.unknown_variables}
        if unknown and (new := unknown.difference(self.notes.extend("unknown", sorted(unknown)))):
            self.warn([spelling.warning(new)])

    def _save(self, plans: SavedPlans, runs: Iterable[TenantRun]) -> None:
        """A plan that could not be written fails every tenant, or an older file could be taken for it."""
        try:
            if artifacts := plans.save():
                self.notes.leave("artifacts", artifacts)
        except BerthError as error:
            for run in runs:
                run.note("", Outcome.of(error))
        self.warn(plans.warnings)

    def _table(self, params: Params, task_vars: _TaskVars) -> Result:
        with self.notes.locked():
            freed = self.notes.take("freed") or []
            statistics = self._show_table(freed)
            gone = self._look_for_unserved(task_vars)
            return {"changed": bool(freed or gone), "ansible_stats": statistics}  # A change calls the handler.

    def _verdict(self, params: Params, task_vars: _TaskVars) -> Result:
        if gone := _RUN.take("gone"):
            raise changed(f"The plan changes tenants that the inventory no longer has: {some(gone)}.")
        return _RUN.take("failures") or {}

    def _show_table(self, freed: Sequence[str] = ()) -> Result:
        """Print the tenants served since the last table. Return the artifacts that no tenant's own task publishes."""
        rows = self.notes.take("table") or []
        self._show_ending(rows, freed)
        if of_the_plan := self.notes.take("artifacts"):
            return summary.artifacts([]) | {"data": of_the_plan}
        return summary.artifacts(row for row in rows if row["failed"])

    def _show_ending(self, rows: Sequence[Result], freed: Sequence[str]) -> None:
        if rows or freed:
            self.show(f"\n{summary.ending(rows, freed, paint, verbose=Display().verbosity > 0)}")

    def _look_for_unserved(self, task_vars: _TaskVars) -> list[str]:
        """After the last batch, warn of planned tenants that the run has not reached. Give those that are gone."""
        planned, everyone = self.notes.peek("planned"), task_vars["ansible_play_hosts"]
        seen = set(self.notes.peek("seen") or ()) if planned else set()
        if not planned or (seen and not seen.issuperset(everyone)):
            return []
        unserved = [name for name in planned if name not in seen]
        if unserved:
            self.warn([f"The plan also changes tenants that this run does not serve: {some(unserved)}."])
        # An offboarding names its tenants, and one of AWX's slices sees only a part of the inventory.
        is_whole = "berth_offboarding" not in task_vars["groups"] and "awx_job_id" not in task_vars
        gone = sorted(set(unserved).difference(task_vars["groups"]["all"])) if is_whole else []
        _RUN.leave("gone", gone)
        return gone


def _note_of(host: str) -> str:
    return f"tenant {host}"


def _lacks_tenants(task_vars: _TaskVars) -> bool:
    return bool(task_vars.get("_berth_group_expected")) and not task_vars["groups"].get(GROUP)


def _hidden(batches: _Batches) -> set[str]:
    return {name for keywords, batch in batches.items() if keywords.no_log for name in batch}


def _with_artifact(result: Result) -> Result:
    """Ansible ignores the statistics of a failed task, so a failed tenant's artifact is published with the table."""
    return result if result["failed"] else result | {"ansible_stats": summary.artifacts([result])}


def _add_artifacts(results: Iterable[Result], statistics: Result) -> None:
    """Let a tenant that has not failed publish what the table's task would."""
    if carrier := next((result for result in results if not result["failed"]), None):
        carrier.setdefault("ansible_stats", summary.artifacts([]))["data"] |= statistics["data"]
