---
driver:
  name: default
  options:
    managed: true
platforms:
  - name: n01
  - name: n02
provisioner:
  playbooks:
    create: create.yml
scenario:
  test_sequence:
    - destroy
    - create
    - verify booted
    - destroy
