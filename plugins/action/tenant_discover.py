"""The work of the ``discover`` playbook."""

from __future__ import annotations

from typing import Any

from ..module_utils._core.task.environment import applied
from ..module_utils._core.task.report import Result
from ..module_utils._discover import api
from ..module_utils._discover.settings import Settings
from ..module_utils._tenants.inventory.selection import GROUP
from ..plugin_utils._local_action import failure
from ..plugin_utils._play import Keywords, PlayAction


class ActionModule(PlayAction):
    _supports_async = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        try:
            return self.finish(self._discover(Settings.parse(self.arguments)))
        except Exception as error:
            return self.finish(failure(error))

    def _discover(self, settings: Settings) -> Result:
        connection = self.group_variables(GROUP).get("tenant_connection")
        with applied(self.environment):
            inventory = api.discover(connection, Keywords(no_log=bool(self._task.no_log)).mode, settings.namespaces)
        check = bool(self._task.check_mode)
        changed = settings.write(inventory.text, check=check)
        verb = "Left as it is:" if not changed else "Would write" if check else "Wrote"
        counts = f"{_counted(len(inventory.hosts), 'tenant')}, and {_counted(inventory.doubts, 'comment')} to read"
        msg = f"{verb} {settings.out} with {counts}."
        self.show(msg)
        numbers = {"tenants": len(inventory.hosts), "comments": inventory.doubts}
        return {"changed": changed, "msg": msg, "path": str(settings.out), "warnings": list(inventory.gaps), **numbers}


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
