---
namespace: npufleet
name: ascend
version: 0.2.0
readme: README.md
authors:
  - The npufleet maintainers
description: Probe, converge and gate fleets of Huawei Ascend NPU and RDMA servers.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, networking, ascend, npu, rdma, cdi]
# Galaxy requires the key, and there is no public repository.
repository: unpublished
dependencies: {}
build_ignore:
  - .ansible
  - .build
  - .ci
  - .config
  - .gitignore
  - .hypothesis
  - .mypy_cache
  - .pytest_cache
  - .ruff_cache
  - .yamllint
  - Makefile
  - collections
  - molecule
  - npufleet-report
  - pyproject.toml
  - tests
