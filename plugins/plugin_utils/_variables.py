"""One host's variables, templated within limits: whatever they hold, it is that host alone that fails."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from ansible import errors

from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.limits import MIB, check_value
from . import _budget, _substitution
from ._local_action import plain

# From ansible-core 2.19, a variable that is ``omit`` as a whole raises this.
_OMITTED: Any = getattr(errors, "AnsibleValueOmittedError", ())
_UNDEFINED = re.compile(r"'\w{1,80}' is undefined")


class Variables(Mapping[str, Any]):
    """Gathered when the first is read, and each templated when it is read."""

    def __init__(self, gather: Callable[[], dict[str, Any]], templar: Any) -> None:
        self._gather = gather
        self._task_templar = templar

    @cached_property
    def _raw(self) -> dict[str, Any]:
        with _templating("The host's variables"):
            return self._gather()

    @cached_property
    def _templar(self) -> Any:
        return self._task_templar.copy_with_new_env(available_variables=self._raw)

    def template(self, source: Any, field: str) -> Any:
        """The value in plain types, or None if it is ``omit``."""
        check_value(source, field)
        with _templating(field):
            try:
                value = self._rendered(source)
            except _OMITTED:
                return None
            return _without_omitted(plain(value, field), self._raw.get("omit"))

    def _rendered(self, source: Any) -> Any:
        with suppress(_substitution.NeedsJinja):
            return _substitution.filled(source, self._raw)
        return self._templar.template(source)

    def holds(self, condition: Any, task: Any) -> bool:
        """Whether one of the task's ``when`` conditions is true for this host."""
        with _templating("when"):
            if hasattr(self._templar, "evaluate_conditional"):  # ansible-core 2.19 and later
                return bool(self._templar.evaluate_conditional(condition))
            probe = task.copy(exclude_parent=True)
            probe.when = [condition]
            return bool(probe.evaluate_conditional(self._templar, self._raw))

    def as_written(self, name: str) -> Any:
        """The value without any templating."""
        return self._raw[name]

    def __getitem__(self, name: str) -> Any:
        return self.template(self._raw[name], name)

    def __contains__(self, name: object) -> bool:
        return name in self._raw

    def __iter__(self) -> Iterator[str]:
        return map(str, self._raw)

    def __len__(self) -> int:
        return len(self._raw)


def unreadable(error: BerthError) -> Variables:
    """The variables of a host that has failed already: reading any of them raises its error."""

    def fail() -> dict[str, Any]:
        raise error

    return Variables(fail, None)


@contextmanager
def _templating(field: str) -> Iterator[None]:
    """Turn all that a template can raise into an error that names the field."""
    try:
        with _budget.limited_memory(), _budget.limited_time():
            yield
    except BerthError:
        raise
    except _budget.OutOfTime:
        raise InvalidInput(f"{field} cannot be templated in {_budget.CPU_SECONDS} seconds. Simplify it.") from None
    except Exception as error:
        raise InvalidInput(f"{field} cannot be templated: {_cause(error)}.") from None


def _cause(error: BaseException) -> str:
    """Ansible's message can quote the value, so only the name of what is undefined, or of the error, is kept."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    if any(isinstance(link, RecursionError) for link in chain):
        return "it refers to itself, or is nested too deeply"
    if any(isinstance(link, MemoryError) for link in chain):
        return f"it needs more than {_budget.MEMORY // MIB} MiB of memory"
    undefined = _UNDEFINED.search(str(error))
    return undefined[0] if undefined else type(chain[-1]).__name__


def _without_omitted(value: Any, omit: str | None) -> Any:
    """Before ansible-core 2.19, ``omit`` is a placeholder text that the caller must remove."""
    if omit is None:
        return value
    if isinstance(value, dict):
        return {key: _without_omitted(entry, omit) for key, entry in value.items() if entry != omit}
    return None if value == omit else value
