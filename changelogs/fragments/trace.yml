---
minor_changes:
  - >-
    modules and roles - ``-vvv`` shows each request with its method, URL, status and time, and each decision, with no
    secret. Nothing is shown under ``no_log``.
bugfixes:
  - >-
    modules and roles - under a JSON stdout callback, progress lines go to stderr.
  - >-
    audit - ``no_log`` on any tenant hides the progress lines, not only on the first host.
