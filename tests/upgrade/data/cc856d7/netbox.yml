# Written by tests/upgrade/capture.py. Do not edit.
ipam/ip-addresses/:
- address: 198.18.0.1/32
  dns_name: acme.example.test
  description: old-acme/api // managed by Berth
  comments: 'Ask the platform team.


    berth.infra: claim=old-acme/api installation=upgrade tenant=old-acme set=comments,dns_name'
  custom_fields: {netboxOperatorRestorationHash: accfa3594cccec066b6cdb1703abd2799b2f49bc}
  status: active
- address: 198.18.0.2/32
  dns_name: ''
  description: old-initech/api // managed by Berth
  comments: 'berth.infra: claim=old-initech/api installation=upgrade tenant=old-initech'
  custom_fields: {netboxOperatorRestorationHash: 92ece6a69915147899583669c832dd01ea6f2ec5}
  status: active
- address: 198.18.0.3/32
  dns_name: ''
  description: old-shared/old-red-api // managed by Berth
  comments: 'berth.infra: claim=old-shared/old-red-api installation=upgrade tenant=old-red'
  custom_fields: {netboxOperatorRestorationHash: d59a0e43ee9e98e92ace4c7eb0d7a83b89d4c7d0}
  status: active
- address: 198.18.0.4/32
  dns_name: ''
  description: old-shared/old-blue-api // managed by Berth
  comments: 'berth.infra: claim=old-shared/old-blue-api installation=upgrade tenant=old-blue'
  custom_fields: {netboxOperatorRestorationHash: 232593463293d0d0bff436106f162642e7254d45}
  status: active
- address: 2001:db8:cc85::1/128
  dns_name: ''
  description: old-clusters/api // managed by Berth
  comments: 'berth.infra: claim=old-clusters/api installation=upgrade tenant=old-globex preserve=true'
  custom_fields: {netboxOperatorRestorationHash: 7e4afd0ea2b80b2d955eac46217137ade25afd98}
  status: active
ipam/prefixes/:
- prefix: 198.18.16.0/24
  description: old-acme/pods // managed by Berth
  comments: 'berth.infra: claim=old-acme/pods installation=upgrade tenant=old-acme'
  custom_fields: {netboxOperatorRestorationHash: 8365bab53b78d2e57f51fdb4ec4c88603f4ce03f}
  status: active
- prefix: 198.18.17.0/24
  description: old-clusters/pods // managed by Berth
  comments: 'berth.infra: claim=old-clusters/pods installation=upgrade tenant=old-globex'
  custom_fields: {netboxOperatorRestorationHash: aba8ef1952997afc675c5c55f3838023e794c24b}
  status: active
ipam/ip-ranges/:
- start_address: 198.18.1.1/32
  end_address: 198.18.1.4/32
  mark_populated: true
  description: old-acme/lb // managed by Berth
  comments: 'berth.infra: claim=old-acme/lb installation=upgrade tenant=old-acme'
  custom_fields: {netboxOperatorRestorationHash: f8dd352e3066b9585113d4ff115c0945fafa585c}
  status: active
