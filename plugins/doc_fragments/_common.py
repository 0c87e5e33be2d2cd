"""Documentation that several modules and filters share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  root:
    description:
      - Where the host's file system is mounted. Every file, vendor tool and library is taken below it.
      - Paths in results and in generated files stay the host's own.
    type: path
    default: /
"""

    TOOLS = r"""
options:
  timeout:
    description: Seconds that one call of a tool or library may take, with its retries when it is busy.
    type: float
    default: 15
  concurrency:
    description: How many tool calls may run at once.
    type: int
    default: 8
"""

    SOURCE = r"""
options:
  source:
    description:
      - How to read the NPUs. V(auto) uses DCMI, and npu-smi where the library is missing or unusable.
    type: str
    choices: [auto, dcmi, npu-smi]
    default: auto
"""

    TLS = r"""
options:
  query_tls:
    description:
      - Read every port's TLS switch, although the query writes C(tls_enable_N) to C(/etc/hccn.conf).
      - Without it, the switch is read where the file has that key. With O(health), root also reads the other ports,
        in a mount namespace in which the file is read-only.
    type: bool
    default: false
"""

    HEALTH = r"""
options:
  health:
    description:
      - Also read the signs of failing hardware, such as memory errors, lost lanes and link flaps.
        This takes more calls, but writes nothing and clears no counter.
    type: bool
    default: true
    version_added: 0.2.0
"""

    PROBE = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode.
    support: full
    details: The module changes nothing.
  diff_mode:
    description: Shows what changed in diff mode.
    support: N/A
"""

    WRITER = r"""
options: {}
attributes:
  check_mode:
    description: Predicts its changes in check mode, and makes none.
    support: full
  diff_mode:
    description: Shows what changed in diff mode.
    support: full
  idempotent:
    description: A second run with the same options changes nothing.
    support: full
"""

    PRIVATE = r"""
options: {}
notes:
  - Only the collection's own roles and playbooks may use this. It can change in any release.
"""
