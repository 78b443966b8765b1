bugfixes:
  - >-
    AWX - the import file can be imported again, the survey of Berth setup opens, and reconcile jobs may overlap.
minor_changes:
  - >-
    reconcile role - new variable ``reconcile_installation``. The AWX project's ``reconcile.yml`` sets it from the inventory.
    Keep your copy of that file if its jobs have marked objects under another name than the inventory's.
