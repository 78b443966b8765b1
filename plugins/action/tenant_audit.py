"""The work of the ``audit`` role."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._audit import api, reports
from ..module_utils._audit.model import Audit, Finding, Settings
from ..module_utils._core.reasons import pointer
from ..module_utils._core.task.environment import applied
from ..module_utils._core.task.report import Result
from ..module_utils._tenants.inventory.selection import GROUP, inventory_problem
from ..plugin_utils._local_action import collect_less_garbage, failure
from ..plugin_utils._play import Keywords, PlayAction


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        collect_less_garbage()
        try:
            return {"changed": False} | self._audit(Settings.parse(self.arguments), task_vars or {})
        except Exception as error:
            return self.finish(failure(error))

    def _audit(self, settings: Settings, task_vars: Mapping[str, Any]) -> Result:
        """Findings do not fail this task, as Ansible would drop its statistics. The role's next task does that."""
        reports.prepare(settings.report_dir)
        audit = self._inspect(settings, task_vars)
        for traceback in dict.fromkeys(finding.traceback for finding in audit.findings):
            self.show_traceback(traceback)
        self.show(f"\n{reports.table(audit)}")
        files, summary = reports.write(audit), reports.summary(audit)
        self.show(f"Report: {files['html']}")
        stats = {"data": {"berth_audit": summary}, "per_host": False, "aggregate": False}
        result = summary | {"msg": reports.sentence(audit), "files": files, "ansible_stats": stats}
        reasons = [finding.reason for finding in audit.findings if not finding.advisory]
        return result | {"help": pointer(reasons)} if reasons else result

    def _inspect(self, settings: Settings, task_vars: Mapping[str, Any]) -> Audit:
        # localhost is in the play only so that the task runs when no tenant is left.
        known = {*task_vars["groups"].get(GROUP, ()), *(set(task_vars["ansible_play_hosts_all"]) - {"localhost"})}
        batches = self.batches([name for name in self._hosts_so_far(task_vars) if name in known], task_vars)
        hosts = (host for keywords, names in batches.items() for host in self.hosts(names, keywords, task_vars))
        environments = {name: dict(keywords.environment) for keywords, names in batches.items() for name in names}
        # All tenants are audited together, so one tenant's no_log silences all.
        no_log = bool(self._task.no_log) or any(keywords.no_log for keywords in batches)
        mode = Keywords(no_log=no_log).mode

        def connection() -> Any:
            return self.group_variables(GROUP).get("tenant_connection")

        with applied({} if batches else self.environment):
            audit = api.inspect(settings, hosts, known, mode, connection, environments)
        if problem := inventory_problem(self.unparsed_sources, has_group=bool(known) or GROUP in task_vars["groups"]):
            audit.findings.insert(0, Finding("unchecked", "InvalidInput", "the inventory", problem))
        return audit

    def _hosts_so_far(self, task_vars: Mapping[str, Any]) -> list[str]:
        """Under ``serial`` each batch replaces the report, so the last one must cover them all."""
        batch = [str(name) for name in task_vars["ansible_play_batch"]]
        with self.notes.locked():
            return list(dict.fromkeys([*self.notes.extend("audited", batch), *batch]))
