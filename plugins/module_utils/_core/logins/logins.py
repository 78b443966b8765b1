"""The credentials that a task's token files and login plugins give. One run of a plugin serves all threads."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..errors import BerthError
from ..http.deadline import TIMEOUTS_PER_REQUEST
from ..http.endpoint import Endpoint, LoginPlugin
from ..task.redaction import Secrets
from ..text_files import read_file
from . import oidc, program
from .credential import Credential, failure


@dataclass
class _Login:
    """What one plugin gave last."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    credential: Credential | None = None
    error: BerthError | None = None
    failed_at: float = 0


class Logins:
    """Safe to share between threads."""

    def __init__(self, secrets: Secrets, timeout: float, say: Callable[[str], None]) -> None:
        self._secrets, self._timeout, self._say = secrets, timeout, say
        self._by_plugin: dict[str, _Login] = {}

    def current(self, endpoint: Endpoint, refused: Endpoint | None = None) -> Endpoint:
        """The endpoint with credentials. ``refused`` is an earlier result, to which the server has answered 401."""
        if endpoint.token_file:
            return replace(endpoint, token=read_file(endpoint.token_file, "tokenFile").strip())
        if not endpoint.plugin or endpoint.token:
            return endpoint
        login = self._by_plugin.setdefault(endpoint.plugin.identity, _Login())
        with login.lock:
            known = login.credential
            if not known or known.is_expired or _with(endpoint, known) == refused:
                known = self._renew(login, endpoint.plugin)
        return _with(endpoint, known)

    def _renew(self, login: _Login, plugin: LoginPlugin) -> Credential:
        """A failure stands for one timeout, or each waiting thread would sit through a hung plugin in turn."""
        if login.error and time.monotonic() - login.failed_at < self._timeout:
            raise login.error
        try:
            login.credential = self._ask(plugin)
        except BerthError as error:
            login.error, login.failed_at = error, time.monotonic()
            raise
        return login.credential

    def _ask(self, plugin: LoginPlugin) -> Credential:
        def say(line: str) -> None:
            self._say(self._secrets.scrub(line))

        seconds = TIMEOUTS_PER_REQUEST * self._timeout
        try:
            if "exec" in plugin.user:
                return program.run(plugin, seconds, say)
            if plugin.user["auth-provider"]["name"] == "oidc":
                return oidc.log_in(plugin, seconds, say, self._secrets)
            return _from_retired_provider(plugin)
        except BerthError:
            raise
        except Exception as error:  # Its text may quote a credential.
            advice = "Run kubectl with the same kubeconfig to see the cause."
            raise failure(f"The login plugin failed ({type(error).__name__}). {advice}") from None


def _with(endpoint: Endpoint, credential: Credential) -> Endpoint:
    cert, key = credential.cert or endpoint.cert, credential.key or endpoint.key
    return replace(endpoint, token=credential.token, cert=cert, key=key)


def _from_retired_provider(plugin: LoginPlugin) -> Credential:
    """The ``kubernetes`` package still knows ``gcp``. It gets only the provider, so it puts no key in a file."""
    from kubernetes.client import Configuration
    from kubernetes.config import load_kube_config_from_dict

    document = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": plugin.cluster["server"]}}],
        "users": [{"name": "only", "user": {"auth-provider": plugin.user["auth-provider"]}}],
    }
    configuration = Configuration()
    load_kube_config_from_dict(document, "only", configuration)
    header = next(iter(configuration.api_key.values()), None)  # Its key differs between releases.
    if header is None:
        raise failure("Like kubectl, Berth does not know the kubeconfig's auth-provider. Use an exec plugin.")
    return Credential(header.removeprefix("Bearer "))
