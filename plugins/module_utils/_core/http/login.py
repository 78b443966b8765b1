"""Turn an endpoint's credentials into a TLS context and request headers.

The ``kubernetes`` package runs the login plugins. It is slow to import, so that is done only when there is one.
"""

from __future__ import annotations

import base64
import ssl
import tempfile
from dataclasses import replace

from ..errors import BerthError, InvalidInput
from ..reasons import Reason
from ..text_files import read_file
from .endpoint import Endpoint, LoginPlugin


def refreshed(endpoint: Endpoint) -> Endpoint:
    """The endpoint with the credentials that its token file or login plugin gives now."""
    if endpoint.token_file:
        return replace(endpoint, token=read_file(endpoint.token_file, "tokenFile").strip())
    if not endpoint.plugin or endpoint.token:
        return endpoint
    try:
        if "exec" in endpoint.plugin.user:
            return _from_program(endpoint, endpoint.plugin)
        return _from_provider(endpoint, endpoint.plugin)
    except Exception as error:  # A plugin can fail in any way, and what it printed may be a credential.
        advice = "Run kubectl with the same kubeconfig to see its output."
        raise BerthError(Reason.LOGIN_FAILED, f"The login plugin failed ({type(error).__name__}). {advice}") from None


def _from_program(endpoint: Endpoint, plugin: LoginPlugin) -> Endpoint:
    """Run an ``exec`` plugin. The loader around ``ExecProvider`` would log a failure and go on without a login."""
    from kubernetes.config.exec_provider import ExecProvider
    from kubernetes.config.kube_config import ConfigNode

    program, cluster = ConfigNode("exec", plugin.user["exec"]), ConfigNode("cluster", plugin.cluster)
    given = ExecProvider(program, plugin.user["folder"], cluster).run()
    return replace(
        endpoint,
        token=given.get("token"),
        cert=given.get("clientCertificateData", endpoint.cert),
        key=given.get("clientKeyData", endpoint.key),
    )


def _from_provider(endpoint: Endpoint, plugin: LoginPlugin) -> Endpoint:
    """Ask an ``auth-provider``. The loader gets nothing else of the kubeconfig, so it has no key to put in a file."""
    from kubernetes.client import Configuration
    from kubernetes.config import load_kube_config_from_dict

    document = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {"server": endpoint.server}}],
        "users": [{"name": "only", "user": {"auth-provider": plugin.user["auth-provider"]}}],
    }
    configuration = Configuration()
    load_kube_config_from_dict(document, "only", configuration)
    return replace(endpoint, token=configuration.api_key["BearerToken"].removeprefix("Bearer "))


def headers(endpoint: Endpoint) -> list[tuple[str, str]]:
    result = [("User-Agent", "berth.infra")]
    if endpoint.token:
        if not (endpoint.token.isascii() and endpoint.token.isprintable()):
            raise InvalidInput(f"The token for {endpoint.server} has a line break or a non-ASCII character in it.")
        result.append(("Authorization", f"Bearer {endpoint.token}"))
    elif endpoint.username and endpoint.password:
        pair = base64.b64encode(f"{endpoint.username}:{endpoint.password}".encode()).decode()
        result.append(("Authorization", f"Basic {pair}"))
    if endpoint.impersonate:
        user, groups = endpoint.impersonate
        result.append(("Impersonate-User", _utf8(user)))
        result += [("Impersonate-Group", _utf8(group)) for group in groups]
    return result


def _utf8(text: str) -> str:
    """kubectl sends a name as UTF-8, and Python writes each character of a header as one byte."""
    return text.encode().decode("latin-1")


def tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if endpoint.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif endpoint.ca:
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, an intermediate CA may be the anchor.
            context.load_verify_locations(cadata=endpoint.ca)
        else:
            context.load_default_certs()
    except (ssl.SSLError, TypeError, ValueError):
        raise InvalidInput(f"The CA for {endpoint.server} is not a PEM certificate.") from None
    if endpoint.cert or endpoint.key:
        _load_client_pair(context, endpoint)
    return context


def _load_client_pair(context: ssl.SSLContext, endpoint: Endpoint) -> None:
    """OpenSSL wants a path. A file without a name leaves no key behind, even after SIGKILL."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        file.write(f"{endpoint.cert or ''}\n{endpoint.key or ''}\n")
        file.seek(0)
        try:
            context.load_cert_chain(f"/dev/fd/{file.fileno()}", password="")
        except ssl.SSLError:
            raise InvalidInput(f"The client certificate and key for {endpoint.server} are not a PEM pair.") from None
