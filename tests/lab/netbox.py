"""A running NetBox, as tests see it."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tests.lab.client import Client, Logged
from tests.lab.common import LabError

Permissions = Mapping[str, Sequence[str]] | Sequence[Mapping[str, Any]]


class NetBox(Client):
    def __init__(self, folder: Path) -> None:
        tokens = json.loads((folder / "tokens.json").read_text())
        self.folder = folder
        self.url = f"http://127.0.0.1:{int((folder / 'port').read_text())}"
        self.token: str = tokens["v2"]
        self.token_v1: str = tokens["v1"]
        self.version = tuple(map(int, (folder / "version").read_text().split(".")))
        self.access_log = folder / "access.jsonl"
        self.scheme = "Bearer" if self.token.startswith("nbt_") else "Token"
        super().__init__(f"{self.url}/api/", self.token, self.access_log)

    def _decode(self, record: dict[str, Any]) -> dict[str, Any]:
        """Leave out unset custom fields: one that a parallel test defines appears on every record, as null."""
        if fields := record.get("custom_fields"):
            record["custom_fields"] = {name: value for name, value in fields.items() if value is not None}
        return record

    def items(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Every record that matches, from all pages."""
        if (page := self.get(path, **{"limit": 1000, **query})) is None:
            raise LabError(f"NetBox does not serve {path}")
        records = list(page["results"])
        while page["next"]:
            page = self.get(page["next"])
            records += page["results"]
        return records

    def account(self, name: str, permissions: Permissions) -> str:
        """The token of a new user with these object permissions and no others.

        Give `{"ipam.prefix": ["view"]}`, or a list of NetBox's own permission bodies
        (`object_types`, `actions`, `constraints`).
        """
        if isinstance(permissions, Mapping):
            permissions = [{"object_types": [kind], "actions": list(actions)} for kind, actions in permissions.items()]
        user = self.post("users/users/", {"username": name, "password": f"Aa1{secrets.token_hex(16)}"})["id"]
        for number, permission in enumerate(permissions):
            self.post("users/permissions/", {"name": f"{name}-{number}", "users": [user], **permission})
        proposed = secrets.token_hex(20)  # 4.5 does not say which secret it has chosen.
        token = self.post("users/tokens/", {"user": user, "token": proposed})
        return f"nbt_{token['key']}.{token['token'] or proposed}" if "token" in token else str(token["key"])

    def _parse(self, events: Iterator[dict[str, Any]]) -> Iterator[tuple[Logged, str]]:
        for event in events:
            body = event.pop("body")
            yield Logged(**event), f"{event['uri']} {body}"
