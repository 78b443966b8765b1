minor_changes:
  - >-
    modules and roles - ``netbox_client_cert``, ``netbox_client_key`` and ``netbox_headers`` reach a NetBox behind mutual
    TLS or a sign-on proxy. The system's CAs are trusted, as is a CA without keyUsage.
  - >-
    modules and roles - a login plugin's prompt is shown, one run of it serves all threads, and it is ended after three
    times ``request_timeout``.
  - >-
    requirements - ``pysocks`` and ``requests`` 2.32.5 are needed. Install ``requirements.txt`` again.
bugfixes:
  - >-
    modules and roles - ``auth-provider: oidc`` saves its refreshed tokens in the kubeconfig, and verifies the issuer's
    certificate.
  - >-
    modules and roles - as in kubectl, a ``socks5`` proxy resolves the name, ``NO_PROXY`` does not apply to ``proxy-url``,
    ``as-uid`` and ``as-user-extra`` are sent, and a login plugin runs in the current folder and not beside a certificate.
