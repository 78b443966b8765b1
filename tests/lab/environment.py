"""Keep the user's own clusters, NetBox and proxies out of everything that the lab runs."""

import os

PREFIXES = ("K8S_AUTH_", "KUBERNETES_", "KUBECONFIG", "NETBOX_", "ARGOCD_")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


def connection_settings() -> list[str]:
    return sorted(name for name in os.environ if name.startswith(PREFIXES))


def unwanted() -> list[str]:
    """The names of the variables that a child process must not inherit."""
    proxies = [name for name in os.environ if name.upper() in PROXIES]
    return [*connection_settings(), *proxies, "PYTHONDONTWRITEBYTECODE"]
