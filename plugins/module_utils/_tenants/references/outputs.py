"""Work out each of a tenant's outputs, for its ConfigMap, its Argo CD entry and its result."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._argocd.spec import Spec as EntrySpec
from ..._core.engine.outcome import Outcome
from ..._core.errors import InvalidInput
from ..._core.task.options import Params
from ..._core.task.redaction import Secrets
from ..._outputs.values import NO_SECRETS, as_texts
from .nodes import Node, Role, Wiring
from .values import NotReady, Values


class Outputs:
    """An output that is not known in this run is kept: wherever it is published, its stored value stays."""

    def __init__(self, wiring: Wiring, values: Values, secrets: Secrets) -> None:
        self._values, self._secrets, self._samples = values, secrets, wiring.samples
        self._nodes = wiring.having(Role.OUTPUT)
        self._published: Mapping[str, str] = {}
        """What the ConfigMap holds, if this run has seen it."""

    def work_out(self, node: Node) -> Outcome:
        """Learn one output's value, or say why not."""
        try:
            value = self._values.fill(node.options["value"])
            self._check(node.output, value)
        except NotReady as error:
            self._values.miss(node, error.cause)
            return Outcome.of(error)
        except InvalidInput as error:
            self._values.miss(node, f"{node} has failed ({error.reason})")
            return Outcome.of(error)
        self._values.learn_output(node, value)
        return Outcome.ready()

    def _check(self, name: str, value: Any) -> None:
        if self._secrets.occur_in(as_texts({name: value})[name]):
            raise InvalidInput(f"The output {name} holds a credential that this run logs in with. {NO_SECRETS}")

    def config_map_options(self, node: Node) -> Params:
        known = self._values.known(self._nodes)
        return node.options | {"values": known, "keep": self._kept(known)}

    def _kept(self, known: Mapping[str, Any]) -> list[str]:
        return [node.output for node in self._nodes if node.output not in known]

    def reported(self, config_map: Outcome) -> Outcome:
        """The ConfigMap's outcome, with ``outputs`` for ``tenant_result``: each in its own type, kept ones too."""
        self._published = config_map.values.get("values") or {}
        known = self._values.known(self._nodes)
        outputs = {}
        for node in sorted(self._nodes, key=lambda node: node.output):
            if node.output in known:
                outputs[node.output] = known[node.output]
            elif node.output in self._published:
                outputs[node.output] = _typed(self._published[node.output], self._samples[node])
        return replace(config_map, values={**config_map.values, "outputs": outputs})

    def annotated(self, entry: EntrySpec) -> EntrySpec:
        """The entry with the outputs as annotations. For a kept one that it lacks, it gets the ConfigMap's."""
        try:
            texts = as_texts(self._values.known(self._nodes))
        except InvalidInput:  # They are too large together, which the ConfigMap's item reports.
            texts = {}
        kept = self._kept(texts)
        stored = {name: self._published[name] for name in kept if name in self._published}
        return replace(entry, annotations={**entry.annotations, **stored, **texts}, kept_annotations=tuple(kept))

    def as_they_stand(self, entry: EntrySpec) -> EntrySpec:
        """The entry of a stage that is only read, for which a new output is no change that matters."""
        return replace(entry, kept_annotations=tuple(node.output for node in self._nodes))


def _typed(text: str, sample: Any) -> Any:
    """A published text as the value that it was made from."""
    if not isinstance(sample, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            if type(value) is type(sample):
                return value
    return text
