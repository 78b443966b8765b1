"""A kubeconfig's ``auth-provider: oidc``. A refresh token may work only once, so its successor is saved for kubectl."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote_plus, urlencode, urlsplit

from ..errors import RequestFailed
from ..http import pools
from ..http.deadline import Deadline
from ..http.endpoint import Endpoint, LoginPlugin, server_url
from ..http.replies import Allowance
from ..http.server import Request, Server
from ..libraries import optional
from ..task.redaction import Secrets
from ..text_files import read_file
from . import user_file
from .credential import Credential, failure

with optional():
    import urllib3

Settings = Mapping[str, Any]
"""The provider's ``config``."""

_NEEDED = ("idp-issuer-url", "client-id", "refresh-token")
_UNSAVED = (
    "The OIDC issuer has replaced the refresh token, and the kubeconfig is not a file that Berth may write. "
    "The next login may fail. Give the kubeconfig as the path of a writable file."
)


def log_in(plugin: LoginPlugin, seconds: float, say: Callable[[str], None], secrets: Secrets) -> Credential:
    """The stored id-token, or a new one if that has expired."""
    settings = user_file.provider_settings(plugin)
    stored = _credential(settings.get("id-token"))
    if not stored.is_expired:
        return stored
    deadline = Deadline.after(seconds)
    with user_file.locked(plugin, deadline):
        settings = user_file.provider_settings(plugin)  # Another process may have refreshed it meanwhile.
        stored = _credential(settings.get("id-token"))
        if not stored.is_expired:
            return stored
        tokens = _Issuer(settings, secrets, deadline, seconds).refresh()
        saved = user_file.save_provider_settings(plugin, tokens)
    if not saved and tokens["refresh-token"] != settings["refresh-token"]:
        say(_UNSAVED)
    return _credential(tokens["id-token"])


def _credential(token: object) -> Credential:
    """A token that cannot be read counts as expired. Its signature is the API server's business."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(str(token).split(".")[1] + "=="))
        return Credential(str(token), expires=float(claims.get("exp", math.inf)))
    except (AttributeError, IndexError, TypeError, ValueError):
        return Credential(expires=0)


class _Issuer:
    def __init__(self, settings: Settings, secrets: Secrets, deadline: Deadline, timeout: float) -> None:
        if missing := [name for name in _NEEDED if not settings.get(name)]:
            raise failure(f"The kubeconfig has no valid id-token, and no {missing[0]} to get one with. Log in again.")
        self._settings = {name: str(value) for name, value in settings.items() if value}
        self._secrets, self._deadline, self._timeout = secrets, deadline, timeout
        secrets.add(self._settings["refresh-token"], self._settings.get("client-secret"))

    def refresh(self) -> dict[str, str]:
        """The settings that change."""
        issuer = server_url(self._settings["idp-issuer-url"], "idp-issuer-url")
        try:
            described = self._ask(f"{issuer}/.well-known/openid-configuration")
            answer = self._exchange(server_url(described.get("token_endpoint"), "The OIDC issuer's token_endpoint"))
        except RequestFailed as error:
            fix = "Check the issuer, or log in again."
            raise failure(f"The OIDC token could not be refreshed. {error.msg.rstrip('.')}. {fix}") from None
        if not isinstance(answer.get("id_token"), str):
            raise failure(
                f"The OIDC issuer {issuer} gave no id_token on a refresh. Log in again with the scope openid."
            )
        successor = str(answer.get("refresh_token") or self._settings["refresh-token"])
        self._secrets.add(answer["id_token"], successor)
        return {"id-token": answer["id_token"], "refresh-token": successor}

    def _exchange(self, url: str) -> Mapping[str, Any]:
        """As kubectl does, name the client in the header, and then in the form if the issuer refuses that."""
        form = {"grant_type": "refresh_token", "refresh_token": self._settings["refresh-token"]}
        client = {"client_id": self._settings["client-id"], "client_secret": self._settings.get("client-secret", "")}
        try:
            return self._ask(url, form, urllib3.make_headers(basic_auth=":".join(map(quote_plus, client.values()))))
        except RequestFailed as error:
            if error.status not in (400, 401):
                raise
        return self._ask(url, form | {name: value for name, value in client.items() if value})

    def _ask(
        self, url: str, form: Mapping[str, str] | None = None, login: Mapping[str, str] | None = None
    ) -> Mapping[str, Any]:
        """One try, as a second one could spend a token twice."""
        parts = urlsplit(url)
        server = Server(f"{parts.scheme}://{parts.netloc}", self._secrets, trace=None)
        request = Request("POST" if form else "GET", parts.path)
        manager = pools.manager_for(Endpoint(server.url, ca=self._ca()), self._secrets)
        send = partial(
            manager.request,
            request.method,
            url,
            body=urlencode(form) if form else None,
            headers={"Content-Type": "application/x-www-form-urlencoded", **(login or {})},
            timeout=self._timeout,
            retries=not form and urllib3.Retry(connect=0, read=0, other=0, redirect=3),
            preload_content=False,
        )
        try:
            reply = server.ask(request, send, self._deadline, Allowance())
        finally:
            pools.close(manager)
        if reply.status != 200:
            raise server.refusal(request, reply)
        if not isinstance(reply.body, dict):
            raise server.wrong_server(request)
        return reply.body

    def _ca(self) -> str | None:
        if data := self._settings.get("idp-certificate-authority-data"):
            return base64.b64decode(data).decode()
        if path := self._settings.get("idp-certificate-authority"):
            return read_file(path, "idp-certificate-authority")
        return None
