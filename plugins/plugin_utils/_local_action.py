"""Run a module inside Ansible's worker when its task is local, which spares shipping it and starting Python.

The names that are private to ansible-core are used in this folder only.
"""

from __future__ import annotations

import encodings.idna  # noqa: F401  # Loaded before the fork, or each worker would load it for its first connection.
import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from ansible import constants
from ansible.plugins.action.normal import ActionModule as ShippingAction
from ansible.plugins.callback import CallbackBase
from ansible.utils.display import Display

from ..module_utils._core.engine.outcome import Outcome
from ..module_utils._core.errors import BerthError
from ..module_utils._core.limits import check_value
from ..module_utils._core.reasons import pointer
from ..module_utils._core.task import trace
from ..module_utils._core.task.context import Mode
from ..module_utils._core.task.environment import Environment, applied, as_environment
from ..module_utils._core.task.module import Module
from ..module_utils._core.task.report import Result
from ._notes import Notes

_RUN = Notes("run")
_PREVIEWED = "previewed"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_LONGEST_EVENT = 1000  # AWX shows 1,024 characters of each.


def plain(value: Any, field: str) -> Any:
    """Plain JSON types in place of Ansible's tagged strings, lazy containers and vaulted values."""
    check_value(value, field)
    return json.loads(
        json.dumps(value, default=lambda other: dict(other) if isinstance(other, Mapping) else str(other))
    )


def _plain_argument(value: Any, name: str) -> Any:
    """The limits hold for each item of a list, as a task may list tens of thousands."""
    if isinstance(value, list):
        return [plain(item, f"{name}[{index}]") for index, item in enumerate(value)]
    return plain(value, name)


def _is_output_json() -> bool:
    return str(getattr(constants, "DEFAULT_STDOUT_CALLBACK", "")).endswith(("json", "jsonl"))


def _pieces(text: str) -> Iterator[str]:
    """Whole lines, few enough for one of AWX's events. Each call of ``display`` is one, and AWX cuts a long one."""
    piece, size = "", 0
    for line in text.removesuffix("\n").split("\n"):
        length = len(line) + len("\r\n")
        if piece and size + length > _LONGEST_EVENT:
            yield piece
            piece, size = "", 0
        piece, size = f"{piece}{line}\n", size + length
    yield piece


def progress(*, no_log: bool) -> Callable[[str], None]:
    """Where a task's signs of life go."""
    if no_log:
        return lambda line: None
    return lambda line: Display().display(f"  berth: {line}", stderr=_is_output_json())


def tracer(*, no_log: bool, host: str | None = None) -> Callable[[str], None] | None:
    """Where a task's lines for ``-vvv`` go, or None if they are not to be shown."""
    if no_log or Display().verbosity < trace.VERBOSITY:
        return None
    lead = f"<{host}> berth:" if host else "berth:"
    to_stderr = _is_output_json() or bool(getattr(constants, "VERBOSE_TO_STDERR", False))
    color = getattr(constants, "COLOR_VERBOSE", None)
    return lambda text: Display().display(f"{lead} {trace.line(text)}", color=color, stderr=to_stderr)


def collect_less_garbage() -> None:
    """For a worker. By default Python walks all that a large run has read, and all of Ansible, again and again."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def has_previewed_changes() -> bool:
    """Whether one of Berth's modules, in check mode, has left unmade what a later task of this run may need."""
    return _RUN.has(_PREVIEWED)


def failure(error: Exception) -> Result:
    """The result of a task that this error has ended."""
    outcome = Outcome.of(error)
    result = {"failed": True, "changed": False, "status": "failed", "reason": str(outcome.reason), "msg": outcome.msg}
    result["help"] = pointer([outcome.reason])
    return result | ({"exception": outcome.traceback} if outcome.traceback else {})


class InProcess(ShippingAction):
    """What an action needs in order to do a module's work itself."""

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: _plain_argument(value, name) for name, value in self._task.args.items()}

    @property
    def environment(self) -> Environment:
        wanted: dict[str, Any] = {}
        self._compute_environment_string(wanted)  # type: ignore[no-untyped-call]
        return as_environment(wanted)

    @staticmethod
    def show(text: str) -> None:
        """Print for people, unless a program is reading the output."""
        if not _is_output_json():
            for piece in _pieces(text):
                Display().display(piece)

    def show_traceback(self, traceback: str) -> None:
        if traceback and Display().verbosity >= trace.VERBOSITY:
            self.show(traceback)

    @staticmethod
    def warn(warnings: Iterable[str]) -> None:
        for warning in warnings:
            Display().warning(warning)

    def finish(self, result: Result) -> Result:
        self.warn(result.pop("warnings", ()))
        return self._show_failure(result)

    def _show_failure(self, result: Result) -> Result:
        """Print what Ansible leaves out for a failed task: the diff of what it wrote and, from 2.19, a traceback."""
        if result.get("failed") and not self._task.no_log:
            self.show_details(result)
        return result

    def show_details(self, result: Result) -> None:
        """Print the diff and the traceback of a result that Ansible will not show."""
        if result.get("diff"):
            self.show(CallbackBase()._get_diff(result["diff"]))
        if isinstance(result.get("exception"), str):
            self.show_traceback(result["exception"])


class LocalAction(InProcess):
    module: ClassVar[Module]

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Result:
        collect_less_garbage()
        result = self._run_module(tmp, task_vars or {})
        if self._task.check_mode and result.get("changed"):
            _RUN.leave(_PREVIEWED, True)
        return result

    def _run_module(self, tmp: str | None, task_vars: dict[str, Any]) -> Result:
        no_log = bool(self._task.no_log)
        show_line = tracer(no_log=no_log, host=task_vars.get("inventory_hostname"))
        if self._must_ship(task_vars):
            result = dict(super().run(tmp, task_vars))  # type: ignore[no-untyped-call]
            for line in result.pop(trace.RESULT_KEY, ()):
                if show_line:
                    show_line(line)
            return self._show_failure(result)
        mode = Mode(bool(self._task.check_mode), bool(self._task.diff), say=progress(no_log=no_log), trace=show_line)
        try:
            with applied(self.environment):
                return self.finish(self.module.execute(self.arguments, mode))
        except BerthError as error:
            return failure(error)

    def _must_ship(self, task_vars: Mapping[str, Any]) -> bool:
        """Whether the task asks for another machine, user, process or Python than the worker's."""
        if self._connection.transport != "local" or self._task.async_val or self._connection.become:
            return True
        if self._task.delegate_to:
            task_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, {})
        interpreter = self._templar.template(task_vars.get("ansible_python_interpreter"))
        if not interpreter or str(interpreter).startswith("auto"):
            return False
        return bool(interpreter != sys.executable)
