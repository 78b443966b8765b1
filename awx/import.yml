---
# Set the three values marked CHANGE, then: awx import -f yaml < awx/import.yml
credential_types:
  - natural_key: {type: credential_type, name: Berth NetBox, kind: cloud}
    name: Berth NetBox
    description: The NetBox in which Berth claims addresses
    kind: cloud
    inputs:
      fields:
        - {id: url, label: URL, type: string, format: url}
        - {id: token, label: API token, type: string, secret: true}
        - &ca_cert
          id: ca_cert
          label: CA certificate
          type: string
          multiline: true
          help_text: In PEM form. Leave it empty if a public CA signed the server's certificate.
      required: [url, token]
    injectors:
      file:
        template: "{{ ca_cert }}"
      env:
        NETBOX_URL: "{{ url }}"
        NETBOX_TOKEN: "{{ token }}"
        NETBOX_CA_CERT: "{{ tower.filename if ca_cert else '' }}"

  - natural_key: {type: credential_type, name: Berth Argo CD, kind: cloud}
    name: Berth Argo CD
    description: Argo CD's REST API, for registrations that have no argocd_namespace
    kind: cloud
    inputs:
      fields:
        - {id: url, label: URL, type: string, format: url}
        - {id: token, label: Account token, type: string, secret: true}
        - *ca_cert
      required: [url, token]
    injectors:
      file:
        template: "{{ ca_cert }}"
      env:
        ARGOCD_URL: "{{ url }}"
        ARGOCD_AUTH_TOKEN: "{{ token }}"
        ARGOCD_CA_CERT: "{{ tower.filename if ca_cert else '' }}"

execution_environments:
  - natural_key: &image {type: execution_environment, name: Berth}
    name: Berth
    image: registry.example.com/YOUR_TEAM/berth:1.0.0 # CHANGE: the image that you built
    pull: missing

projects:
  - natural_key: &project
      type: project
      name: Berth
      organization: &organization {type: organization, name: Default} # CHANGE: an organization that exists
    name: Berth
    organization: *organization
    scm_type: git
    scm_url: https://git.example.com/YOUR_TEAM/tenants.git # CHANGE: your copy of awx/project
    scm_update_on_launch: true
    scm_update_cache_timeout: 60

inventory:
  - natural_key: &inventory {type: inventory, name: Berth tenants, organization: *organization}
    name: Berth tenants
    organization: *organization

inventory_sources:
  # With an organization in its key, a second import would not find it.
  - natural_key: {type: inventory_source, name: Berth tenants, inventory: *inventory}
    name: Berth tenants
    inventory: *inventory
    source: scm
    source_project: *project
    source_path: inventory/hosts.yml
    execution_environment: *image # AWX's default image lacks the inventory plugin berth.infra.clusters.
    overwrite: true
    overwrite_vars: true
    update_on_launch: true
    update_cache_timeout: 0 # An import empties the inventory's variables, so no job may go without a sync.

# No question has a default value: an answer is an extra variable, which would override the inventory.
# No template shows diffs: the output page would cut them short, and the launch dialog never sends that choice.
# The schedules start switched off, because the templates have no credentials yet.
job_templates:
  - <<: &common
      project: *project
      inventory: *inventory
      execution_environment: *image
    natural_key: {type: job_template, name: Berth setup, organization: *organization}
    name: Berth setup
    description: Prepare NetBox and the management cluster. Launch it once, with administrators' credentials.
    playbook: setup.yml
    timeout: 3600
    ask_credential_on_launch: true
    ask_job_type_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Setup
        description: ""
        spec:
          - variable: setup_service_account
            question_name: Service account for the other jobs
            question_description: Written namespace/name. It is made if missing, and bound to Berth's cluster roles.
            type: text
            required: false
          - variable: setup_parts
            question_name: Parts to set up
            question_description: All of them, if you choose none.
            type: multiselect
            choices: [netbox, definitions, rbac]
            default: "" # AWX's Survey tab crashes on a multiselect without one.
            required: false

  # It offers no Check, as the slices would each predict the same addresses.
  - <<: *common
    natural_key: &onboard {type: job_template, name: Berth onboard, organization: *organization}
    name: Berth onboard
    description: Bring every tenant in line with the inventory, in four slices. For a preview, launch Berth onboard plan.
    playbook: onboard.yml
    timeout: 3600
    job_slice_count: 4
    ask_tags_on_launch: true
    survey_enabled: true
    related:
      survey_spec: &summary_only # Before the schedule, whose answer AWX checks against it.
        name: Summary only
        description: ""
        spec:
          - variable: tenant_summary_only
            question_name: Run faster, and leave one artifact for the fleet in place of one for each tenant?
            type: multiplechoice
            choices: ["false", "true"]
            required: false
      schedules:
        - natural_key: {type: schedule, name: Hourly, unified_job_template: *onboard}
          unified_job_template: *onboard
          name: Hourly
          rrule: DTSTART:20250101T001700Z RRULE:FREQ=HOURLY;INTERVAL=1
          extra_data: {tenant_summary_only: "true"}
          enabled: false

  - <<: *common
    natural_key: {type: job_template, name: Berth onboard one, organization: *organization}
    name: Berth onboard one
    description: Onboard the tenants that you name as the limit.
    playbook: onboard.yml
    timeout: 3600
    ask_limit_on_launch: true
    ask_job_type_on_launch: true
    ask_tags_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Onboard
        description: ""
        spec:
          - variable: tenant_fail_on_waiting
            question_name: Fail if the tenant is still waiting for something?
            type: multiplechoice
            choices: ["false", "true"]
            required: false

  # Never slice this one: every slice would remove every named tenant, most without its variables.
  - <<: *common
    natural_key: {type: job_template, name: Berth offboard, organization: *organization}
    name: Berth offboard
    description: Remove tenants and release their addresses. Choose the job type Check for a preview.
    playbook: offboard.yml
    timeout: 3600
    job_slice_count: 1
    ask_job_type_on_launch: true
    survey_enabled: true
    related:
      survey_spec: &offboard_survey
        name: Offboard
        description: ""
        spec:
          - variable: offboard_tenants
            question_name: Tenants to remove
            question_description: One on each line.
            type: textarea
            required: true
          - variable: offboard_force
            question_name: Remove them even if they seem to be in use?
            question_description: This overrides a standing Cluster, a Service on a claimed address, and Applications.
            type: multiplechoice
            choices: ["false", "true"]
            required: false

  # The steps of the two workflows below. Never slice a plan: the slices would predict the same addresses.
  - <<: *common
    natural_key: &plan_onboarding {type: job_template, name: Berth onboard plan, organization: *organization}
    name: Berth onboard plan
    description: Show what onboarding would change, and pass that plan on. It changes nothing.
    playbook: onboard.yml
    job_type: check
    extra_vars: "tenant_plan_out: plan.json"
    timeout: 3600
    job_slice_count: 1
    ask_limit_on_launch: true
    ask_tags_on_launch: true

  - <<: *common
    natural_key: &apply_onboarding {type: job_template, name: Berth onboard apply, organization: *organization}
    name: Berth onboard apply
    description: Apply the approved plan. Outside its workflow it has no plan, and changes nothing.
    playbook: onboard-apply.yml
    timeout: 3600
    job_slice_count: 1
    ask_limit_on_launch: true
    ask_tags_on_launch: true

  - <<: *common
    natural_key: &plan_offboarding {type: job_template, name: Berth offboard plan, organization: *organization}
    name: Berth offboard plan
    description: Show what offboarding would remove, and pass that plan on. Its workflow asks for the tenants.
    playbook: offboard.yml
    job_type: check
    extra_vars: "tenant_plan_out: plan.json"
    timeout: 3600
    job_slice_count: 1

  - <<: *common
    natural_key: &apply_offboarding {type: job_template, name: Berth offboard apply, organization: *organization}
    name: Berth offboard apply
    description: Apply the approved removal. Outside its workflow it has no plan, and changes nothing.
    playbook: offboard-apply.yml
    timeout: 3600
    job_slice_count: 1

  # If you review changes, switch this schedule on in place of that of Berth onboard.
  - <<: *common
    natural_key: &maintain {type: job_template, name: Berth maintain, organization: *organization}
    name: Berth maintain
    description: Renew tokens and certificates, and only report every other change.
    playbook: onboard.yml
    extra_vars: "tenant_maintain_only: true"
    timeout: 3600
    job_slice_count: 1
    ask_job_type_on_launch: true
    survey_enabled: true
    related:
      survey_spec: *summary_only
      schedules:
        - natural_key: {type: schedule, name: Hourly, unified_job_template: *maintain}
          unified_job_template: *maintain
          name: Hourly
          rrule: DTSTART:20250101T004700Z RRULE:FREQ=HOURLY;INTERVAL=1
          extra_data: {tenant_summary_only: "true"}
          enabled: false

  - <<: *common
    natural_key: &reconcile {type: job_template, name: Berth reconcile, organization: *organization}
    name: Berth reconcile
    description: Serve the custom resources in the management cluster.
    playbook: reconcile.yml
    timeout: 900
    allow_simultaneous: true
    ask_job_type_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Reconcile
        description: ""
        spec:
          - variable: reconcile_namespaces
            question_name: Namespaces
            question_description: Joined by commas. All of them, if you name none.
            type: text
            required: false
          - variable: reconcile_kinds
            question_name: Kinds
            question_description: Joined by commas. The default kinds, if you name none.
            type: text
            required: false
          - variable: reconcile_argocd_namespace
            question_name: Namespace of Argo CD
            question_description: Where ClusterRegistrations are written, unless an Argo CD credential is attached.
            type: text
            required: false
          - variable: reconcile_duration
            question_name: Seconds to keep watching
            type: integer
            min: 0
            max: 600
            required: false
      schedules:
        - natural_key: {type: schedule, name: Every five minutes, unified_job_template: *reconcile}
          unified_job_template: *reconcile
          name: Every five minutes
          rrule: DTSTART:20250101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=5
          enabled: false

  # Never slice this one: a slice would take the other slices' tenants for gone.
  - <<: *common
    natural_key: &audit {type: job_template, name: Berth audit, organization: *organization}
    name: Berth audit
    description: Report drift, duplicates, full pools and expiry. It changes nothing, and fails when it finds something.
    playbook: audit.yml
    timeout: 3600
    job_slice_count: 1
    survey_enabled: true
    related:
      survey_spec:
        name: Audit
        description: ""
        spec:
          - variable: audit_usage_threshold
            question_name: Report pools and prefixes from this usage, in percent
            type: integer
            min: 1
            max: 100
            required: false
          - variable: audit_expiry_days
            question_name: Report certificates and tokens that expire within this many days
            type: integer
            min: 0
            max: 3650
            required: false
          - variable: audit_inventory_is_whole
            question_name: Does the inventory list every tenant?
            question_description: If so, objects of any other tenant are reported.
            type: multiplechoice
            choices: ["false", "true"]
            required: false
          - variable: audit_report_dir
            question_name: Folder for the report's files
            question_description: They outlive the job only on a mounted volume.
            type: text
            required: false
      schedules:
        - natural_key: {type: schedule, name: Nightly, unified_job_template: *audit}
          unified_job_template: *audit
          name: Nightly
          rrule: DTSTART:20250101T024300Z RRULE:FREQ=DAILY;INTERVAL=1
          extra_data: {audit_inventory_is_whole: "true"}
          enabled: false

# The approval follows the plan whatever its status, since one failed tenant fails the job. The apply follows only an
# approval, and refuses to start without the plan's artifact.
workflow_job_templates:
  - natural_key: &onboarding_flow {type: workflow_job_template, name: Berth onboard reviewed, organization: *organization}
    name: Berth onboard reviewed
    description: Plan the onboarding, wait for an approval, and apply exactly that plan.
    organization: *organization
    ask_limit_on_launch: true
    ask_tags_on_launch: true
    related:
      workflow_nodes:
        - natural_key: {type: workflow_job_template_node, identifier: plan, workflow_job_template: *onboarding_flow}
          identifier: plan
          workflow_job_template: *onboarding_flow
          unified_job_template: *plan_onboarding
          related:
            always_nodes:
              - {type: workflow_job_template_node, identifier: approve, workflow_job_template: *onboarding_flow}
        - natural_key: {type: workflow_job_template_node, identifier: approve, workflow_job_template: *onboarding_flow}
          identifier: approve
          workflow_job_template: *onboarding_flow
          related:
            create_approval_template:
              name: Approve the onboarding
              description: Read the end of the output of Berth onboard plan first.
              timeout: 86400
            success_nodes:
              - {type: workflow_job_template_node, identifier: apply, workflow_job_template: *onboarding_flow}
        - natural_key: {type: workflow_job_template_node, identifier: apply, workflow_job_template: *onboarding_flow}
          identifier: apply
          workflow_job_template: *onboarding_flow
          unified_job_template: *apply_onboarding

  - natural_key: &offboarding_flow {type: workflow_job_template, name: Berth offboard reviewed, organization: *organization}
    name: Berth offboard reviewed
    description: Plan the offboarding, wait for an approval, and apply exactly that plan.
    organization: *organization
    survey_enabled: true
    related:
      survey_spec: *offboard_survey
      workflow_nodes:
        - natural_key: {type: workflow_job_template_node, identifier: plan, workflow_job_template: *offboarding_flow}
          identifier: plan
          workflow_job_template: *offboarding_flow
          unified_job_template: *plan_offboarding
          related:
            always_nodes:
              - {type: workflow_job_template_node, identifier: approve, workflow_job_template: *offboarding_flow}
        - natural_key: {type: workflow_job_template_node, identifier: approve, workflow_job_template: *offboarding_flow}
          identifier: approve
          workflow_job_template: *offboarding_flow
          related:
            create_approval_template:
              name: Approve the offboarding
              description: Read the end of the output of Berth offboard plan first.
              timeout: 86400
            success_nodes:
              - {type: workflow_job_template_node, identifier: apply, workflow_job_template: *offboarding_flow}
        - natural_key: {type: workflow_job_template_node, identifier: apply, workflow_job_template: *offboarding_flow}
          identifier: apply
          workflow_job_template: *offboarding_flow
          unified_job_template: *apply_offboarding
