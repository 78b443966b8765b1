bugfixes:
  - >-
    AWX - the import file can be imported again, the survey of Berth setup opens, and reconcile jobs may overlap.
  - >-
    AWX - ``Berth onboard`` no longer offers Check, in which its slices predicted the same addresses. Launch
    ``Berth onboard plan`` for a preview.
  - >-
    AWX - no template shows or asks for diffs, which the output page cut short and the launch dialog never sent.
  - >-
    AWX - the inventory source runs in Berth's image, so it can use the inventory plugin ``berth.infra.clusters``.
  - >-
    AWX - the sample inventory names the installation for the group ``all``, so that it also holds while there is no tenant.
  - >-
    AWX - the image keeps ``cryptography`` below 51, with which every job began with a deprecation warning.
  - >-
    AWX - the inventory is read before every job. In the minute after a second import, jobs lacked the variables of ``all``.
minor_changes:
  - >-
    reconcile role - new variable ``reconcile_installation``. The AWX project's ``reconcile.yml`` sets it from the inventory.
    Keep your copy of that file if its jobs have marked objects under another name than the inventory's.
