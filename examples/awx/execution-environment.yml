---
# An image for all jobs. The collection itself comes with the project.
version: 3
images:
  base_image:
    name: rockylinux:9
dependencies:
  python_interpreter: {package_system: python3.12, python_path: /usr/bin/python3.12}
  ansible_core: {package_pip: ansible-core}
  ansible_runner: {package_pip: ansible-runner}
  python: ../../meta/ee-requirements.txt
  system: [openssh-clients]
  galaxy:
    collections: [{name: kubernetes.core}]
