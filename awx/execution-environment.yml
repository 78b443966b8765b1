---
# From the root of the clone:
#   ansible-galaxy collection build --force --output-path awx
#   ansible-builder build --file awx/execution-environment.yml --context build/image --tag YOUR_IMAGE
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner>=2.4.3,<3
  python:
    - cryptography<51 # With a later one, ansible-core starts the output of every job with a deprecation warning.
  # The collection brings its own list of Python libraries.
  galaxy:
    collections:
      - name: /berth/berth-infra-1.0.0.tar.gz
        type: file
additional_build_files:
  - src: berth-infra-1.0.0.tar.gz
    dest: berth
additional_build_steps:
  prepend_galaxy:
    - COPY _build/berth /berth
  append_final: # Or every job would compile Berth anew.
    - RUN $PYCMD -m compileall -q /usr/share/ansible/collections/ansible_collections/berth
