"""Let one task work for all hosts of a play, since Ansible charges tens of milliseconds for each host of each task.

The names that are private to ansible-core are used here and in ``_local_action.py`` only.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants, errors
from ansible.inventory.host import Host
from ansible.utils.display import Display

from ..module_utils._core.errors import InvalidInput
from ._local_action import InProcess, plain

# From ansible-core 2.19, a variable that is ``omit`` as a whole raises this.
_OMITTED: Any = getattr(errors, "AnsibleValueOmittedError", ())


class _Variables(Mapping[str, Any]):
    """A host's variables, each templated when it is read."""

    def __init__(self, raw: dict[str, Any], templar: Any) -> None:
        self._raw = raw
        self.templar = templar.copy_with_new_env(available_variables=raw)

    def __getitem__(self, name: str) -> Any:
        try:
            return _without_omitted(plain(self.templar.template(self._raw[name])), self._raw.get("omit"))
        except _OMITTED:
            return None
        except errors.AnsibleError as error:
            # Ansible's message can quote the value, so only the name of what is undefined is kept.
            undefined = next((line for line in str(error).split(": ") if line.endswith("is undefined")), None)
            raise InvalidInput(f"{name} cannot be templated: {undefined or type(error).__name__}.") from None

    def __contains__(self, name: object) -> bool:
        return name in self._raw

    def __iter__(self) -> Iterator[str]:
        return iter(self._raw)

    def __len__(self) -> int:
        return len(self._raw)


def _without_omitted(value: Any, omit: str | None) -> Any:
    """Before ansible-core 2.19, ``omit`` is a placeholder text that the caller must remove."""
    if omit is None:
        return value
    if isinstance(value, dict):
        return {key: _without_omitted(entry, omit) for key, entry in value.items() if entry != omit}
    return None if value == omit else value


class PlayAction(InProcess):
    """An action for a ``run_once`` task that works for the whole play."""

    def hosts(self, task_vars: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
        """Each host that the task is meant for, with the variables that it would see itself."""
        task: Any = self._task
        manager, play = task.get_variable_manager(), task.get_play()
        batch, everyone = list(task_vars["ansible_play_batch"]), list(task_vars["ansible_play_hosts_all"])
        conditions: list[Any] = []
        level = task
        while level is not None:
            conditions += level.when or []
            level = level._parent
        for name in batch:
            host = manager._inventory.get_host(name)
            raw = manager.get_vars(play=play, host=host, task=task, _hosts=batch, _hosts_all=everyone)
            variables = _Variables(raw, self._templar)
            if all(self._holds(condition, variables.templar, raw) for condition in conditions):
                yield str(name), variables

    def group_variables(self, group: str) -> Mapping[str, Any]:
        """What a host of this group would see, also when the group has none or does not exist."""
        task: Any = self._task
        manager, host = task.get_variable_manager(), Host("localhost")
        groups = manager._inventory.groups
        host.add_group(groups.get(group, groups["all"]))
        return _Variables(manager.get_vars(play=task.get_play(), host=host, task=task), self._templar)

    def _holds(self, condition: Any, templar: Any, raw: dict[str, Any]) -> bool:
        if hasattr(templar, "evaluate_conditional"):  # ansible-core 2.19 and later
            return bool(templar.evaluate_conditional(condition))
        task: Any = self._task
        probe = task.copy(exclude_parent=True)
        probe.when = [condition]
        return bool(probe.evaluate_conditional(templar, raw))

    @staticmethod
    def _note(key: str) -> Path:
        return Path(getattr(constants, "DEFAULT_LOCAL_TMP"), f"berth-{hashlib.sha256(key.encode()).hexdigest()}")  # noqa: B009

    def leave(self, key: str, value: Any) -> None:
        """Leave a value without secrets for a later task, in the private folder that Ansible removes at its end.

        A registered result would be copied to every host, which grows with the square of their number.
        """
        self._note(key).write_text(json.dumps(value), encoding="utf-8")

    def take(self, key: str) -> Any:
        """What was left under this key, once; otherwise None."""
        note = self._note(key)
        if not note.exists():
            return None
        value = json.loads(note.read_text(encoding="utf-8"))
        note.unlink()
        return value

    @staticmethod
    def show(text: str) -> None:
        """Print for people, unless a program is reading the output."""
        if not str(getattr(constants, "DEFAULT_STDOUT_CALLBACK", "")).endswith(("json", "jsonl")):
            Display().display(text)
