"""The work of the ``audit`` role."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._audit import reports, survey
from ..module_utils._audit.model import Settings
from ..module_utils._core.errors import BerthError
from ..module_utils._core.report import Result
from ..plugin_utils._play import PlayAction

_GROUP = "tenants"


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        try:
            return {"changed": False} | self._audit(Settings.parse(self.arguments), task_vars or {})
        except BerthError as error:
            return {"changed": False, "failed": True, "reason": error.reason, "msg": error.msg}

    def _audit(self, settings: Settings, task_vars: Mapping[str, Any]) -> Result:
        """Findings do not fail this task, as Ansible would drop its statistics. The role's next task does that."""
        reports.prepare(settings.report_dir)
        # localhost is in the play only so that the task runs when no tenant is left.
        known = {*task_vars["groups"].get(_GROUP, ()), *(set(task_vars["ansible_play_hosts_all"]) - {"localhost"})}
        hosts = (host for host in self.hosts(task_vars) if host[0] in known)
        with self.task_environment():
            audit = survey.run(
                settings, hosts, known, self.mode, lambda: self.group_variables(_GROUP).get("tenant_connection")
            )
        self.show(f"\n{reports.table(audit)}")
        files, summary = reports.write(audit), reports.summary(audit)
        self.show(f"Report: {files['html']}")
        stats = {"data": {"berth_audit": summary}, "per_host": False, "aggregate": False}
        return summary | {"msg": reports.sentence(audit), "files": files, "ansible_stats": stats}
