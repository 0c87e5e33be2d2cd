---
prerun: false
dependency:
  name: galaxy
  enabled: false
provisioner:
  name: ansible
  config_options:
    defaults:
      # As in tests/lab/ansible.cfg.
      internal_poll_interval: 0.01
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/collections
    ANSIBLE_REMOTE_TMP: ${MOLECULE_EPHEMERAL_DIRECTORY}/remote
    ANSIBLE_INJECT_FACT_VARS: "false"
    ANSIBLE_PIPELINING: "true"
    ANSIBLE_DISPLAY_SKIPPED_HOSTS: "false"
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
verifier:
  name: testinfra
  options:
    p: tests.conftest
