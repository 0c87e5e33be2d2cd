# Copyright: the npufleet maintainers
# GNU General Public License v3.0+ (see LICENSE)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: console
type: stdout
short_description: Show each change and each cause once, with its hosts folded
version_added: 0.2.0
author: The npufleet maintainers (!UNKNOWN)
description:
  - Prints changes, diffs, warnings, failures and messages, each once with all its hosts, as in C(n[01-64]). A task
    that has none of these prints nothing. The run ends with its verdict and the next command.
  - A terminal also gets a line of progress, with the hosts that are done, the wave and the time left.
  - It works with any playbook. With C(-v), the output is Ansible's own, and only then do the options count.
requirements:
  - Set C(stdout_callback = npufleet.ascend.console) in the section C([defaults]) of C(ansible.cfg).
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from typing import Any

from ..plugin_utils._ansible.callbacks import unless_verbose
from ..plugin_utils._console.screen import Screen

_Base: Any = unless_verbose(Screen)


class CallbackModule(_Base):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "npufleet.ascend.console"
