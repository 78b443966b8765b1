"""The options of ``discover``, and the file that it writes."""

from __future__ import annotations

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.task.options import Options, Params, is_unset, validate

OPTIONS: Options = {
    "out": {"type": "path"},
    "namespaces": {"type": "list", "elements": "str"},
    "overwrite": {"type": "bool", "default": False},
}
_SUFFIXES = (".yml", ".yaml")


@dataclass(frozen=True)
class Settings:
    out: Path
    namespaces: frozenset[str]
    overwrite: bool

    @classmethod
    def parse(cls, raw: Params) -> Settings:
        """Messages name the playbook's variables, as the options are not public."""
        variables = {f"discover_{name}": option for name, option in OPTIONS.items()}
        params = validate(variables, {f"discover_{name}": value for name, value in raw.items() if not is_unset(value)})
        if params["discover_out"] is None:
            raise InvalidInput("discover_out is required. Name the file to write, as in -e discover_out=found.yml.")
        namespaces = (names.dns_label(name, "discover_namespaces") for name in params["discover_namespaces"] or ())
        settings = cls(Path(params["discover_out"]).absolute(), frozenset(namespaces), params["discover_overwrite"])
        settings._check_out()
        return settings

    def _check_out(self) -> None:
        """Before any server is asked."""
        out = self.out
        if out.suffix not in _SUFFIXES or out.stem.endswith(".berth"):
            raise InvalidInput(
                f"discover_out is {out}, which Ansible would not read as a YAML inventory. "
                "End its name with .yml, and not with .berth.yml."
            )
        if not os.path.isdir(out.parent):
            raise InvalidInput(f"discover_out is in {out.parent}, which is no folder. Create it first.")
        if os.path.lexists(out) and not os.path.isfile(out):
            raise InvalidInput(f"discover_out is {out}, which is not a file. Choose another name.")
        if os.path.lexists(out) and not self.overwrite:
            raise self._exists()

    def _exists(self) -> InvalidInput:
        return InvalidInput(
            f"discover_out is {self.out}, which exists. Choose another, or set discover_overwrite=true."
        )

    def write(self, text: str, *, check: bool) -> bool:
        """Whether the file changes. It is renamed into place, so a killed run never leaves half of an inventory."""
        out, content = self.out.resolve(), text.encode()
        draft = out.with_name(f".discover-{secrets.token_hex(8)}.tmp")
        try:
            if self.overwrite and out.exists() and out.read_bytes() == content:
                return False
            if check:
                return True
            draft.write_bytes(content)
            try:
                out.touch(exist_ok=self.overwrite)  # Someone may have made it while the servers were read.
                draft.chmod(out.stat().st_mode)
                draft.replace(out)
            finally:
                draft.unlink(missing_ok=True)
        except FileExistsError:
            raise self._exists() from None
        except OSError as error:
            raise InvalidInput(f"discover_out is {self.out}, which cannot be written: {error.strerror}.") from None
        return True
