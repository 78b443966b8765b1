---
galaxy_info:
  author: The Berth maintainers
  description: Onboard and offboard tenant clusters
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
