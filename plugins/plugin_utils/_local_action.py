"""Run a module inside Ansible's worker when its task is local, which spares shipping it and starting Python.

The names that are private to ansible-core are used here and in ``_play.py`` only.
"""

from __future__ import annotations

import encodings.idna  # noqa: F401  # Loaded before the fork, or each worker would load it for its first connection.
import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from ansible.plugins.action.normal import ActionModule as ShippingAction
from ansible.utils.display import Display

from ..module_utils._core.context import Mode
from ..module_utils._core.module import Module
from ..module_utils._core.report import Result


def plain(value: Any) -> Any:
    """Plain JSON types in place of Ansible's tagged strings, lazy containers and vaulted values."""
    return json.loads(
        json.dumps(value, default=lambda other: dict(other) if isinstance(other, Mapping) else str(other))
    )


class InProcess(ShippingAction):
    """What an action needs in order to do a module's work itself."""

    @property
    def mode(self) -> Mode:
        say = (lambda line: None) if self._task.no_log else (lambda line: Display().display(f"  berth: {line}"))
        return Mode(check=bool(self._task.check_mode), diff=bool(self._task.diff), say=say)

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(plain(self._task.args))

    @contextmanager
    def task_environment(self) -> Iterator[None]:
        """Apply the task's ``environment``, and undo it: the items of a loop share a process."""
        wanted: dict[str, Any] = {}
        self._compute_environment_string(wanted)  # type: ignore[no-untyped-call]
        before = {name: os.environ.get(name) for name in wanted}
        os.environ.update({str(name): "" if value is None else str(value) for name, value in wanted.items()})
        try:
            yield
        finally:
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value

    @staticmethod
    def finish(result: Result) -> Result:
        for warning in result.pop("warnings", ()):
            Display().warning(warning)
        return result


class LocalAction(InProcess):
    module: ClassVar[Module]

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        if self._must_ship(task_vars or {}):
            return dict(super().run(tmp, task_vars))  # type: ignore[no-untyped-call]
        with self.task_environment():
            return self.finish(self.module.execute(self.arguments, self.mode))

    def _must_ship(self, task_vars: Mapping[str, Any]) -> bool:
        """Whether the task asks for another machine, user, process or Python than the worker's."""
        if self._connection.transport != "local" or self._task.async_val or self._connection.become:
            return True
        if self._task.delegate_to:
            task_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        interpreter = self._templar.template(task_vars.get("ansible_python_interpreter"))
        return bool(interpreter) and not str(interpreter).startswith("auto") and interpreter != sys.executable
