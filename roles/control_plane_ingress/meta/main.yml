---
galaxy_info:
  author: The Berth maintainers
  description: Expose tenants' API servers under host names
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
