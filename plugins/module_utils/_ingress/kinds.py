"""The kinds that can carry a route to an API server, those that a route refers to, and the names that it stores."""

from __future__ import annotations

from .._core.kube.kinds import Kind

INGRESS = Kind("networking.k8s.io", "v1", "ingresses", "Ingress")
INGRESS_ROUTE_TCP = Kind("traefik.io", "v1alpha1", "ingressroutetcps", "IngressRouteTCP")
TLS_ROUTE = Kind("gateway.networking.k8s.io", "v1", "tlsroutes", "TLSRoute", older=("v1alpha3", "v1alpha2"))
ROUTE_KINDS = (INGRESS, INGRESS_ROUTE_TCP, TLS_ROUTE)

INGRESS_CLASS = Kind("networking.k8s.io", "v1", "ingressclasses", "IngressClass", namespaced=False)
GATEWAY = Kind("gateway.networking.k8s.io", "v1", "gateways", "Gateway", older=("v1beta1",))
TENANT_CONTROL_PLANE = Kind("kamaji.clastix.io", "v1alpha1", "tenantcontrolplanes", "TenantControlPlane")

COMPONENT = "ingress"
CLASS_ANNOTATION = "kubernetes.io/ingress.class"
OWNER_UID = "berth.infra/owner-uid"  # Tells the owner reference that Berth set from those of others.
