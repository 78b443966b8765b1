"""An audit as Prometheus metrics, for node_exporter's text-file collector."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._core.libraries import optional
from .model import Audit

with optional():
    import prometheus_client as prometheus

_Samples = Iterable[tuple[Sequence[str], float]]


def render(audit: Audit) -> str:
    registry = prometheus.CollectorRegistry()

    def gauge(name: str, help_text: str, labels: Sequence[str], samples: _Samples) -> None:
        family = prometheus.Gauge(f"berth_audit_{name}", help_text, ["installation", *labels], registry=registry)
        for values, number in samples:
            texts = (value.encode(errors="replace").decode() for value in values)
            family.labels(",".join(audit.installations), *texts).set(number)

    gauge("timestamp_seconds", "When the audit started.", [], [((), audit.started_at.timestamp())])
    failing = replace(audit, findings=audit.failing)  # Alerts are written on these, so they agree with the exit code.
    gauge("findings", "Findings by kind.", ["kind"], (([kind], count) for kind, count in failing.counts.items()))
    by_tenant = (([tenant], count) for tenant, count in failing.counts_by_tenant.items())
    gauge("tenant_findings", "Findings that concern an audited tenant.", ["tenant"], by_tenant)
    of_unlisted = (finding for finding in audit.findings if finding.kind == "unlisted")
    unlisted = (([each.subject, str(not each.advisory).lower()], len(each.objects)) for each in of_unlisted)
    gauge("unlisted_items", "Items that a tenant holds and does not list.", ["tenant", "marked"], unlisted)
    asked = [server for server in audit.servers if server.status != "skipped"]
    answered = (([server.type, server.url or ""], server.status == "checked") for server in asked)
    gauge("server_up", "Whether the server answered all that it was asked.", ["type", "server"], answered)
    # Where NetBox has a prefix twice, the fuller one is set last and stands.
    usages = [([usage.type, usage.server, usage.name, usage.vrf or ""], usage) for usage in reversed(audit.usage)]
    where = ["type", "server", "name", "vrf"]
    ratios = ((labels, usage.ratio) for labels, usage in usages)
    gauge("usage_ratio", "The part of a pool or parent that is in use.", where, ratios)
    free = ((labels, usage.size - usage.used) for labels, usage in usages)
    gauge("free", "Free addresses; blocks for a prefix pool.", where, free)
    dates = (([expiry.tenant, expiry.type], expiry.expires_at.timestamp()) for expiry in audit.expiries)
    gauge("expiry_timestamp_seconds", "When a tenant's first certificate or token expires.", ["tenant", "type"], dates)
    return prometheus.generate_latest(registry).decode()
