---
galaxy_info:
  author: The Berth maintainers
  description: Serve the custom resources of the controllers that Berth replaces
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
dependencies: []
