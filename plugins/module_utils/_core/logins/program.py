"""Run a kubeconfig's ``exec`` plugin as kubectl does, but within a time limit."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from ..http.endpoint import LoginPlugin
from ..task.redaction import HIDDEN, quoted
from ..text_files import MAX_BYTES
from .credential import Credential, failure

_PATIENCE = 2.0  # Seconds. A plugin that takes longer may be waiting for a person.
_LONGEST_PROMPT = 2000
_JWT = re.compile(r"eyJ[\w-]+\.[\w.-]+")
_SHORTEST_SECRET = 8
_CLUSTER_FIELDS = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)
_EXTENSION = "client.authentication.k8s.io/exec"
_TRY_KUBECTL = "Run kubectl with the same kubeconfig to see its output."


def run(plugin: LoginPlugin, seconds: float, say: Callable[[str], None]) -> Credential:
    """The credential that the program prints. ``say`` gets its prompts, where it has no terminal for them."""
    program = _Program(plugin)
    # Files and not pipes: a browser that the program starts would hold a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as prompts:
        with program.start(output, prompts) as process:
            try:
                _wait(program, process, seconds, prompts, say)
            finally:
                process.kill()
        if process.returncode:
            raise failure(f"{program} ended with status {process.returncode}. {_TRY_KUBECTL}")
        output.seek(0)
        return program.credential(output.read(MAX_BYTES))


def _wait(
    program: _Program, process: subprocess.Popen[bytes], seconds: float, prompts: IO[bytes], say: Callable[[str], None]
) -> None:
    """Show what the program writes only while it keeps us waiting: a quick one has no question, and may be verbose."""
    deadline, shown = time.monotonic() + seconds, 0
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(left, _PATIENCE))
            return
        written = os.pread(prompts.fileno(), MAX_BYTES, shown)
        shown += len(written)
        if prompt := program.without_secrets(written.decode(errors="replace")).strip():
            say(f"{program} says: {prompt[-_LONGEST_PROMPT:]}")
    fix = "If it waits for a person, log in with kubectl first, or raise request_timeout."
    raise failure(f"{program} did not finish within {seconds:g} s. {fix}")


class _Program:
    def __init__(self, plugin: LoginPlugin) -> None:
        self._cluster = plugin.cluster
        try:
            self._settings: Mapping[str, Any] = plugin.user["exec"]
            self._api_version = str(self._settings["apiVersion"])
            self._command = _located(self._settings["command"], plugin.user["folder"])
            self._arguments = [str(argument) for argument in self._settings.get("args") or ()]
            self._variables = {str(entry["name"]): str(entry["value"]) for entry in self._settings.get("env") or ()}
        except (KeyError, TypeError):
            raise failure(
                "The kubeconfig's exec needs apiVersion and command, and each env a name and value."
            ) from None

    def __str__(self) -> str:
        return f"The login plugin {quoted(os.path.basename(self._command))}"

    def start(self, output: IO[bytes], prompts: IO[bytes]) -> subprocess.Popen[bytes]:
        interactive = self._is_interactive()
        try:
            return subprocess.Popen(
                [self._command, *self._arguments],
                env=os.environ | self._variables | {"KUBERNETES_EXEC_INFO": self._request(interactive)},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=output,
                stderr=None if interactive else prompts,
            )
        except OSError as error:
            fix = self._settings.get("installHint") or "Install it where Ansible runs."
            raise failure(f"{self} cannot be started: {error.strerror}. {fix}") from None

    def credential(self, printed: bytes) -> Credential:
        try:
            answer = json.loads(printed)
            status = answer["status"]
            token, cert, key = (status.get(name) for name in ("token", "clientCertificateData", "clientKeyData"))
            until = status.get("expirationTimestamp")
            expires = datetime.fromisoformat(until).timestamp() if until else math.inf
        except (AttributeError, KeyError, TypeError, ValueError):
            raise failure(f"{self} printed no ExecCredential. {_TRY_KUBECTL}") from None
        if answer.get("apiVersion") != self._api_version:
            raise failure(f"{self} answers in another version than {self._api_version}. Correct exec's apiVersion.")
        if not token and not (cert and key):
            raise failure(f"{self} gave neither a token nor a certificate with its key. {_TRY_KUBECTL}")
        return Credential(token, cert, key, expires)

    def without_secrets(self, text: str) -> str:
        """The text without tokens, control characters and what the kubeconfig gave the program."""
        for value in (*self._variables.values(), *(argument.rpartition("=")[2] for argument in self._arguments)):
            if len(value) >= _SHORTEST_SECRET and not value.startswith(("http://", "https://")):
                text = text.replace(value, HIDDEN)
        return "".join(character if character.isprintable() else " " for character in _JWT.sub(HIDDEN, text))

    def _is_interactive(self) -> bool:
        mode = self._settings.get("interactiveMode")
        has_terminal = not sys.stdin.closed and sys.stdin.isatty()
        if mode == "Always" and not has_terminal:
            fix = "Log in with kubectl first, and set interactiveMode to IfAvailable."
            raise failure(f"{self} needs a terminal, and Ansible's tasks have none. {fix}")
        return has_terminal and mode != "Never"

    def _request(self, interactive: bool) -> str:
        spec: dict[str, Any] = {"interactive": interactive}
        if self._settings.get("provideClusterInfo"):
            spec["cluster"] = {name: self._cluster[name] for name in _CLUSTER_FIELDS if name in self._cluster}
            extensions = {entry["name"]: entry["extension"] for entry in self._cluster.get("extensions", ())}
            spec["cluster"]["config"] = extensions.get(_EXTENSION)
        return json.dumps({"apiVersion": self._api_version, "kind": "ExecCredential", "spec": spec}, default=str)


def _located(command: str, folder: str) -> str:
    """A bare name is looked for on ``PATH``, and a relative path beside the kubeconfig."""
    return os.path.join(folder, command) if os.sep in command else command
