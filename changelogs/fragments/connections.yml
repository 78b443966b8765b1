---
bugfixes:
  - >-
    modules and roles - ``auth-provider: oidc`` saves its refreshed tokens in the kubeconfig, and verifies the issuer's
    certificate.
  - >-
    modules and roles - as in kubectl, a ``socks5`` proxy resolves the name, ``NO_PROXY`` does not apply to
    ``proxy-url``, ``as-uid`` and ``as-user-extra`` are sent, and a login plugin runs in the current folder and not
    beside a certificate.
