"""The options that lead to Argo CD's REST API."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  argocd_url:
    description:
      - Address of Argo CD's API server. A bare host name means HTTPS.
      - Falls back to E(ARGOCD_URL) or E(ARGOCD_SERVER). It is not used where an Argo CD namespace is given.
    type: str
  argocd_token:
    description: Token of an Argo CD account. Falls back to E(ARGOCD_AUTH_TOKEN).
    type: str
  argocd_validate_certs:
    description: Whether to verify Argo CD's certificate.
    type: bool
    default: true
  argocd_ca_cert:
    description: File with the CA of Argo CD's certificate. The default is E(ARGOCD_CA_CERT).
    type: path
"""
