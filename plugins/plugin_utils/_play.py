"""Let one worker act for all hosts of a play, since Ansible charges tens of milliseconds for each host of each task.

Ansible has worked out the task's keywords for that worker's host only, so they are worked out here for the others.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.inventory.host import Host
from ansible.utils.path import unfrackpath

from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.task.context import Mode
from ..module_utils._core.task.environment import as_environment
from ..module_utils._core.task.options import as_bool
from ._local_action import InProcess, has_previewed_changes, progress, tracer
from ._notes import Notes
from ._variables import Variables, unreadable

_IN_STEP = ("linear", "debug")  # The strategies that bring all hosts to a task together.
_RESCUED = "ansible_failed_task"
# The same for every host. Ansible would build them anew for each, which grows with the square of their number.
_HOST_LISTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts")


@dataclass(frozen=True)
class Keywords:
    """What Ansible's keywords come to for one host. Hosts with equal ones can be served together."""

    environment: tuple[tuple[str, str], ...] = ()
    check_mode: bool = False
    diff: bool = False
    no_log: bool = False
    error: BerthError | None = None
    """Why they cannot be worked out."""

    @property
    def mode(self) -> Mode:
        """Check mode says what the real run would, unless an earlier task, such as ``setup``, was previewed too."""
        return Mode(
            check=self.check_mode,
            diff=self.diff,
            say=progress(no_log=self.no_log),
            exact=not has_previewed_changes(),
            trace=tracer(no_log=self.no_log),
        )


class PlayAction(InProcess):
    """An action that works for the whole play. Its task sets no keyword but ``tags`` and ``run_once`` of its own."""

    _task: Any

    @property
    def notes(self) -> Notes:
        """Shared by the tasks of one block, so another use of the role in the same run has notes of its own."""
        return Notes(self._task._parent._uuid)

    @property
    def _block(self) -> Any:
        """The task's block, with all inherited keywords as they were written. The task has them templated."""
        block = copy.copy(self._task._parent)
        block._finalized = False  # Or it would inherit nothing.
        return block

    def companions(self, task_vars: Mapping[str, Any]) -> list[str]:
        """The hosts that come to this task with this one, if their ``when`` holds. In doubt a host is left out."""
        host = str(task_vars["inventory_hostname"])
        batch = [str(name) for name in task_vars["ansible_play_batch"]]
        in_step = str(self._task.get_play().strategy).endswith(_IN_STEP)
        if host not in batch or not in_step or any(map(_may_differ_by_host, self._ancestors())):
            return [host]
        if not any(map(_has_rescue, self._ancestors())):
            return batch
        # A host that has failed stays in the batch, but it runs the rescue while the others run the block.
        if _RESCUED in task_vars:
            return [host]
        return [name for name in batch if _RESCUED not in self._of(name, task_vars)]

    def _ancestors(self) -> Iterator[Any]:
        level = self._task._parent
        while level is not None:
            yield level
            level = level._parent

    def batches(
        self, names: Iterable[str], task_vars: Mapping[str, Any], *, is_included_once: bool = False
    ) -> dict[Keywords, list[str]]:
        """Those of these hosts whose ``when`` holds, by their keywords. A ``run_once`` include has asked for all."""
        block = self._block
        includes = () if is_included_once else filter(_is_dynamic, self._ancestors())
        conditions = [when for level in (*includes, block) for when in level.when]
        written = {name: getattr(block, name) for name in ("environment", "check_mode", "diff", "no_log")}
        batches = defaultdict(list)
        for name in names:
            variables = self._of(name, task_vars)
            try:
                is_own = name == task_vars["inventory_hostname"]  # Ansible has found its conditions true already.
                if is_own or all(variables.holds(condition, self._task) for condition in conditions):
                    batches[_keywords(written, variables)].append(name)
            except BerthError as error:
                batches[Keywords(error=error)].append(name)
        return batches

    def hosts(
        self, names: Iterable[str], keywords: Keywords, task_vars: Mapping[str, Any]
    ) -> Iterator[tuple[str, Variables]]:
        """One batch's hosts with their variables, one at a time, as each host's variables list all hosts."""
        for name in names:
            yield name, unreadable(keywords.error) if keywords.error else self._of(name, task_vars)

    def _of(self, name: str, task_vars: Mapping[str, Any]) -> Variables:
        """The variables that this host would see itself."""

        def gather() -> dict[str, Any]:
            own = self._gather(self._inventory.get_host(name), _hosts=[name], _hosts_all=[name])
            return own | {key: task_vars[key] for key in _HOST_LISTS if key in task_vars}

        return Variables(gather, self._templar)

    def group_variables(self, group: str) -> Variables:
        """What a host of this group would see, also when the group has none or does not exist."""
        host, groups = Host("localhost"), self._inventory.groups
        host.add_group(groups.get(group, groups["all"]))
        return Variables(lambda: self._gather(host), self._templar)

    def _gather(self, host: Host, **lists: Sequence[str]) -> dict[str, Any]:
        manager = self._task.get_variable_manager()
        return dict(manager.get_vars(play=self._task.get_play(), host=host, task=self._task, **lists))

    @property
    def _inventory(self) -> Any:
        return self._task.get_variable_manager()._inventory

    @property
    def sources(self) -> list[str]:
        """The inventory's files and folders."""
        given = self._inventory._sources
        return [unfrackpath(source, follow=False) for source in given if source and "," not in source]

    @property
    def unparsed_sources(self) -> list[str]:
        """Inventory sources that are missing or did not parse. Ansible warns, and goes on with what it has of them."""
        parsed = list(filter(None, self._inventory._inventory.processed_sources))  # A folder is listed as None.
        return [source for source in self.sources if not any(Path(path).is_relative_to(source) for path in parsed)]

    def is_within_limit(self, name: str, group: str) -> bool:
        """Whether ``--limit`` would let a play reach this host, once it is in this group."""
        inventory = self._inventory  # The worker's own copy.
        inventory.add_group(group)
        inventory.add_host(name, group)
        inventory.reconcile_inventory()
        return bool(inventory.get_hosts(name, ignore_restrictions=True))

    def is_selected(self, tags: Iterable[str], task_vars: Mapping[str, Any]) -> bool:
        """Whether ``--tags`` and ``--skip-tags`` would run a task with these tags in this task's place."""
        probe, play = self._task.copy(), self._task.get_play()
        probe.tags = [*self._block.tags, *tags]
        return bool(probe.evaluate_tags(play.only_tags, play.skip_tags, task_vars))


def _is_dynamic(level: Any) -> bool:
    """Whether this is an ``include_role`` or ``include_tasks``, whose keywords its tasks do not inherit."""
    return not getattr(level, "statically_loaded", True)


def _may_differ_by_host(level: Any) -> bool:
    """Whether this is an include that can take some hosts one way and some another, apart from its ``when``."""
    if not _is_dynamic(level):
        return False
    is_handler = hasattr(level, "notified_hosts")
    is_templated = any("{" in str(value) for name, value in level.args.items() if name != "apply")
    return bool(is_handler or is_templated or level.loop or level.loop_with)


def _has_rescue(level: Any) -> bool:
    """As it was written: a task's parents are copies that hold no tasks."""
    written = level.get_ds()
    return isinstance(written, Mapping) and bool(written.get("rescue"))


def _keywords(written: Mapping[str, Any], variables: Variables) -> Keywords:
    def flag(name: str) -> bool:
        value = variables.template(written[name], name) if isinstance(written[name], str) else written[name]
        return value is not None and as_bool(value, name)

    environment: dict[str, str] = {}
    layers = written["environment"] or []
    for layer in layers if isinstance(layers, list) else [layers]:
        if isinstance(given := variables.template(layer, "environment"), dict):
            environment |= as_environment(given)
        elif given:
            raise InvalidInput("environment must be a mapping of names to values.")
    return Keywords(tuple(sorted(environment.items())), flag("check_mode"), flag("diff"), flag("no_log"))
