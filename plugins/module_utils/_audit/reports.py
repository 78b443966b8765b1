"""An audit as a table, a summary and files."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .._core import clock
from .._core import table as text_table
from .._core.errors import BerthError
from .._core.libraries import require
from .._core.reasons import Reason
from .._core.task.report import Result
from .._tenants.plan.wording import cut
from . import metrics, page
from .findings import some
from .model import Audit

FORMAT = 1
_ROWS_OF_A_KIND = 8
_LONGEST_SUBJECT = 64
_LONGEST_DETAIL = 240


def sentence(audit: Audit) -> str:
    counts = ", ".join(f"{count} {kind}" for kind, count in audit.counts.items() if count)
    return f"{audit.verdict}{counts and f' ({counts})'}. Tenants audited: {len(audit.tenants)}."


def table(audit: Audit) -> str:
    """A few findings of each kind, so that a thousand of one kind hide no other."""
    rows = []
    for kind, group in groupby(audit.findings, lambda finding: finding.kind):
        found = list(group)
        for finding in found[:_ROWS_OF_A_KIND]:
            detail = finding.msg + (f" [{some(finding.objects, 3)}]" if finding.objects else "")
            rows.append([kind, cut(finding.subject, _LONGEST_SUBJECT), cut(detail, _LONGEST_DETAIL)])
        if len(found) > _ROWS_OF_A_KIND:
            rows.append([kind, "...", f"and {len(found) - _ROWS_OF_A_KIND} more in the report"])
    lines = [text_table.render([["FINDING", "SUBJECT", "DETAIL"], *rows]), ""] if rows else []
    return "\n".join([*lines, sentence(audit), *(f"Skipped: {note}" for note in audit.skipped)])


def summary(audit: Audit) -> Result:
    """Its size does not depend on the fleet's, and it holds no text of users."""
    return {
        "clean": not audit.failing,
        "findings": len(audit.findings),
        "advisory": len(audit.findings) - len(audit.failing),
        "counts": audit.counts,
        "tenants": len(audit.tenants),
        "skipped_checks": audit.skipped,
        "started_at": clock.stamp(audit.started_at),
    }


def _fields(row: object) -> Result:
    return {name: value for name, value in vars(row).items() if name != "traceback"}


def document(audit: Audit) -> str:
    content = {
        "format": FORMAT,
        "summary": summary(audit),
        "settings": {name: value for name, value in asdict(audit.settings).items() if name != "report_dir"},
        "installations": audit.installations,
        "tenants": audit.counts_by_tenant,
        **{
            name: [_fields(row) for row in getattr(audit, name)]
            for name in ("servers", "findings", "usage", "expiries")
        },
    }
    return json.dumps(content, indent=1, default=clock.stamp) + "\n"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "not a path")
        msg = f"Cannot write the report into {folder}: {cause}. Set audit_report_dir to a folder that can be written."
        raise BerthError(Reason.REPORT_NOT_WRITTEN, msg) from None


def prepare(folder: Path) -> None:
    """Fail before the work, not after it."""
    require("prometheus_client")
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def write(audit: Audit) -> dict[str, str]:
    """Each file is renamed into place once all are complete, so a reader never sees half of one. Gives the paths."""
    folder = audit.settings.report_dir
    texts = {"json": document(audit), "prom": metrics.render(audit), "html": page.render(audit)}
    drafts = {suffix: folder / f".audit-{secrets.token_hex(8)}.tmp" for suffix in texts}
    paths = {suffix: str(folder / f"audit.{suffix}") for suffix in texts}
    with _writing(folder):
        try:
            for suffix, draft in drafts.items():
                draft.write_text(texts[suffix], encoding="utf-8", errors="replace")
            for suffix, draft in drafts.items():
                os.replace(draft, paths[suffix])
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
    return paths
