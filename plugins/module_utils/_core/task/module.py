"""A module is a pair of options and a function. Shipped and in-process runs share that pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ansible.module_utils import basic

from ..engine import write_log
from ..engine.capability import Capability, shown_option
from ..engine.outcome import Outcome
from ..libraries import require
from ..reasons import pointer
from . import report, trace
from .context import COMMON_OPTIONS, Context, Mode
from .options import Options, Params, given, validate
from .redaction import Secrets
from .report import Result


@dataclass(frozen=True)
class Module:
    own_options: Options
    run: Callable[[Context], Result]
    needs: tuple[str, ...] = ()

    @classmethod
    def of(cls, capability: Capability[Any], task_options: Options) -> Module:
        """The module for one item or a list. ``task_options`` hold for the whole task, like the connection."""

        def run(context: Context) -> Result:
            listed = context.params[capability.plural]
            items = [{}] if listed is None else listed
            defaults = {name: context.params[name] for name in capability.options}
            outcomes = capability.run(context, items, defaults)
            names = [shown_option("name", item, defaults) for item in items]
            named = list(zip(names, outcomes, strict=True))
            reported = [report.item(context, name, outcome) for name, outcome in named]
            alone = reported[0] if listed is None else {}
            return report.module_task(context, named) | alone | {capability.plural: reported}

        return cls(task_options | capability.options | {capability.plural: {"type": "list", "elements": "raw"}}, run)

    @property
    def options(self) -> Options:
        return COMMON_OPTIONS | self.own_options

    def execute(self, args: Params, mode: Mode = Mode()) -> Result:  # noqa: B008  # Mode is frozen.
        """Run with a task's raw arguments. Every exception comes back as a result, with the writes made until then."""
        secrets = Secrets()
        with write_log.logged() as log:
            try:
                options = self.options
                found = given(options, args)
                secrets.add_options(options, found)
                require(*self.needs)
                return self.run(Context(validate(options, found), mode, secrets))
            except Exception as error:
                failure = Outcome.of(error)
        result = {"failed": True, "changed": bool(log), "status": "failed", "reason": str(failure.reason)}
        result["help"] = pointer([failure.reason])
        if mode.diff and log:
            result["diff"] = report.diff(write_log.changes(log))
        return result | {"msg": secrets.scrub(failure.msg)} | report.exception([failure.traceback])

    def main(self) -> None:
        """Run as a shipped module."""

        class Unlogged(basic.AnsibleModule):
            def _log_invocation(self) -> None:
                """Arguments stay out of the system log: credentials can sit anywhere in a list or a kubeconfig."""

        # AnsibleModule only carries the arguments here, so both ways of running check them with one code.
        args = {name: value for name, value in basic._load_params().items() if not name.startswith("_ansible_")}
        spec = {name: {"type": "raw", "no_log": False} for name in args}
        module: Any = Unlogged(spec, supports_check_mode=True)  # type: ignore[no-untyped-call]
        recorder = trace.Recorder()
        is_traced = module._verbosity >= trace.VERBOSITY and not module.no_log
        result = self.execute(args, Mode(module.check_mode, module._diff, trace=recorder.add if is_traced else None))
        if is_traced:
            result[trace.RESULT_KEY] = recorder.lines
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        module.params = {}
        if result.pop("failed", False):
            module.fail_json(**result)
        module.exit_json(**result)
