"""Prometheus metrics of a run, for node_exporter's text-file collector, a push gateway or a scrape."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote, urlsplit

from .._core import clock
from .._core.engine.outcome import Outcome, Status
from .._core.libraries import optional, require
from .._core.task.context import Context
from .spec import Spec
from .tally import Tally

with optional():
    import prometheus_client as prometheus
    from prometheus_client.core import GaugeMetricFamily
    from prometheus_client.exposition import basic_auth_handler

# Those of Kamaji's handler histogram, so that its dashboards carry over.
_SHORT_MS = (range(50, 501, 50), range(600, 1001, 100), range(1250, 2001, 250), range(2500, 5001, 500))
_LONG_SECONDS = (6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60)
BUCKETS = (0.005, 0.01, 0.025, *(ms / 1000 for span in _SHORT_MS for ms in span), *_LONG_SECONDS)
_PREFIX = "berth_reconcile_"


class Metrics:
    """Does nothing in check mode or without a place to publish to."""

    def __init__(self, context: Context, spec: Spec, tally: Tally) -> None:
        self._context = context
        self._spec = spec
        self._tally = tally
        self._enabled = bool(spec.metrics_file or spec.metrics_gateway or spec.listen) and not context.check
        self._publishing = threading.Lock()
        if not self._enabled:
            return
        require("prometheus_client")
        context.secrets.add_url(spec.metrics_gateway)
        prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = prometheus.CollectorRegistry()
        self._durations = prometheus.Histogram(
            f"{_PREFIX}duration_seconds", "Time for a pass over a kind.", ["kind"], buckets=BUCKETS, registry=registry
        )
        self._outcomes = prometheus.Counter(
            f"{_PREFIX}outcomes", "Times that a resource was served.", ["kind", "status"], registry=registry
        )
        self._writes = prometheus.Counter(f"{_PREFIX}changes", "Changes made.", ["kind"], registry=registry)
        registry.register(self)

    def observe(self, kind: str, seconds: float, outcomes: Sequence[Outcome]) -> None:
        if self._enabled:
            self._durations.labels(kind).observe(seconds)
            self._writes.labels(kind).inc(sum(len(outcome.changes) for outcome in outcomes))
            for outcome in outcomes:
                self._outcomes.labels(kind, outcome.status).inc()

    def collect(self) -> Iterator[Any]:
        """The present state, read when the metrics are published."""
        resources = GaugeMetricFamily(f"{_PREFIX}resources", "Resources by latest status.", labels=["kind", "status"])
        for kind, counts in self._tally.counts().items():
            for status in (Status.READY, Status.WAITING, Status.FAILED):
                resources.add_metric([kind, str(status)], counts[status])
        labels = ["kind", "namespace", "pool", "state"]
        pools = GaugeMetricFamily(f"{_PREFIX}pool_addresses", "Addresses in a pool.", labels=labels)
        for ref, usage in self._tally.usage().items():
            for state, count in usage.items():
                pools.add_metric([ref.kind.name, ref.namespace, ref.name, state], count)
        skipped = GaugeMetricFamily(f"{_PREFIX}kind_skipped", "A kind that is not served.", labels=["kind", "reason"])
        reasons = {each.kind: each.reason for each in (*self._tally.unread(), *self._tally.skipped)}
        for kind, reason in reasons.items():
            skipped.add_metric([kind, str(reason)], 1)
        yield from (resources, pools, skipped)
        yield GaugeMetricFamily(f"{_PREFIX}timestamp_seconds", "When these were written.", clock.now().timestamp())

    def as_text(self) -> bytes:
        return prometheus.generate_latest(self._registry)

    def publish(self) -> None:
        """Write and push the metrics. A failure is only a warning, as the resources were served all the same."""
        if not self._enabled:
            return
        with self._publishing:
            if path := self._spec.metrics_file:
                with self._warning_of_failure(f"metrics_file {path}"):
                    prometheus.write_to_textfile(path, self._registry)  # Renames a finished file into place.
            if url := self._spec.metrics_gateway:
                with self._warning_of_failure(f"metrics_gateway {url}"):
                    self._push(url)

    @contextmanager
    def _warning_of_failure(self, place: str) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException) as error:
            self._tally.warn(f"The metrics did not reach {place}: {error}")

    def _push(self, url: str) -> None:
        parts = urlsplit(url)
        user = parts.username and unquote(parts.username)
        prometheus.push_to_gateway(
            parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
            self._spec.metrics_job,
            self._registry,
            grouping_key={"installation": self._context.installation},
            timeout=self._context.timeout,
            handler=partial(basic_auth_handler, username=user, password=unquote(parts.password or "")),
        )
