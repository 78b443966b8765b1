"""The steps of the ``tenant`` role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.names import label_value
from ..module_utils._core.options import Params, validate
from ..module_utils._core.report import Result
from ..module_utils._tenants import fleet, summary
from ..module_utils._tenants.sections import STAGES
from ..modules.tenant_fleet import OPTIONS
from ..plugin_utils._play import PlayAction


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        steps = {
            "name": self._name,
            "select": self._select,
            "serve": self._serve,
            "result": self._result,
            "table": self._table,
        }
        try:
            params = validate(OPTIONS, self.arguments)
            return {"changed": False} | steps[params["step"]](params, task_vars or {})
        except BerthError as error:
            return {"failed": True, "reason": error.reason, "msg": error.msg}

    def _name(self, params: Params, task_vars: Mapping[str, Any]) -> Result:
        if not params["tenants"]:
            raise InvalidInput("offboard_tenants is empty. Name the tenants to remove: -e offboard_tenants=acme,globex")
        groups = task_vars["groups"]
        tenants = list(dict.fromkeys(label_value(name, "offboard_tenants entry") for name in params["tenants"]))
        others = {*groups, *groups["all"], "localhost"}.difference(groups.get("tenants", ()))
        if wrong := others.intersection(tenants):
            raise InvalidInput(f"offboard_tenants names {', '.join(sorted(wrong))}, which is a group or no tenant.")
        return {"tenants": tenants, "unlisted": [name for name in tenants if name not in groups.get("tenants", ())]}

    def _select(self, params: Params, task_vars: Mapping[str, Any]) -> Result:
        self.leave(f"stage {params['stage']}", True)
        return {}

    def _serve(self, params: Params, task_vars: Mapping[str, Any]) -> Result:
        stages = [stage for stage in STAGES if self.take(f"stage {stage}")]
        with self.task_environment():
            records = fleet.gather(self.hosts(task_vars), replace(self.mode, exact=True))
            fleet.serve(records, stages)
        results = [record.result() for record in records]
        for result in results:
            self.leave(f"tenant {result['name']}", result)
        # Ansible ignores the statistics of a failed task, so the last step publishes those tenants.
        failed = summary.artifacts(result for result in results if result["failed"])
        self.leave("table", {"table": summary.table(results), "ansible_stats": failed})
        return {"stages": stages, "tenants": summary.counts(results)}

    def _result(self, params: Params, task_vars: Mapping[str, Any]) -> Result:
        result = self.take(f"tenant {task_vars['inventory_hostname']}")
        if result is None:
            raise InvalidInput("This host was not served. The tenant role needs strategy: linear, and a `when` that "
                               "holds for the play's first host; choose tenants with hosts or --limit.")  # fmt: skip
        return self.finish(result) | {"ansible_stats": summary.artifacts([result])}

    def _table(self, params: Params, task_vars: Mapping[str, Any]) -> Result:
        result: Result = self.take("table") or {}
        if result:
            self.show(f"\n{result['table']}")
        return result
