---
bugfixes:
  - >-
    NetBox claims - a proxy's own answer is never taken for an empty list, a finished write or NetBox's refusal.
  - >-
    NetBox claims - a reply is limited to 256 MiB and to three times ``request_timeout``.
  - >-
    NetBox claims - a token that cannot view the record it has added fails with ``RecordHidden``, where it made 100
    records.
  - >-
    NetBox claims - new addresses keep out of ranges and child prefixes that are marked utilized, new ranges out of such
    prefixes, and selectors pass over them. An address inside an unmarked range gives a warning.
  - >-
    NetBox claims - on a NetBox that ignores ``If-Match``, two claims could be told one value when one was adopted,
    renamed, confirmed or kept after an edit. See `NetBox releases <docs/reference/netbox-releases.md>`__.
  - >-
    NetBox claims - a value that NetBox picks twice, as it can behind a pooler in transaction mode, is given up by the
    run that sees it.
  - >-
    NetBox claims - a value that NetBox refuses without naming the entry fails only its own claim.
  - >-
    NetBox claims - check mode refuses two claims for one value and an address in a populated range. In the ``tenant``
    role it also refuses a missing parent.
  - >-
    NetBox claims - a claim that fails after its record was created reports the change.
  - >-
    NetBox claims - on NetBox 4.2 to 4.5, offboarding, the audit and the info modules find claims, a picked address gets
    its mask, and a range settles. What is `unsafe there <docs/reference/netbox-releases.md>`__ is refused.
