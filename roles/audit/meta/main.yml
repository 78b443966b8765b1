---
galaxy_info:
  author: The Berth maintainers
  description: Audit tenants, pools and NetBox parents without changing them
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
