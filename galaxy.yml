---
namespace: berth
name: infra
version: 1.0.0
readme: README.md
authors:
  - The Berth maintainers
description: "Operators without the operator: addresses, Argo CD, memcached and ingress for tenant clusters"
license:
  - GPL-3.0-or-later
tags: [infrastructure, networking, cloud, kubernetes, netbox]
repository: https://example.org/berth/infra
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - berth-audit
  - build
  - dist
  - extensions
  - inventory*
  - tests
  - Makefile
  - hatch_build.py
  - pyproject.toml
  - requirements-dev.txt
