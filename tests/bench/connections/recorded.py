"""A connection that takes a module's real payload, and returns what that module once answered."""

import ast
import hashlib
import json
import os
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.connection import local
from ansible.release import __version__
from ansible.utils.display import Display

DOCUMENTATION = """
name: recorded
short_description: Replay the answers of modules
description: With NPUFLEET_RECORD in the environment, it runs each module on this machine and saves the answer.
author: The npufleet maintainers
extends_documentation_fragment: [connection_pipelining]
options:
  host:
    description: The host whose answers are read.
    vars: [{name: inventory_hostname}]
"""


def _question(payload):
    """Returns the module's name and a digest of its options. A payload has them as a string of JSON on one line."""
    start = payload.rindex(b"""'{"ANSIBLE_MODULE_ARGS":""")
    literal = payload[start : payload.index(b"\n", start)].rstrip(b",")
    arguments = json.loads(ast.literal_eval(literal.decode()))["ANSIBLE_MODULE_ARGS"]
    options = {name: value for name, value in arguments.items() if not name.startswith("_ansible_")}
    digest = hashlib.sha256(json.dumps([options, arguments["_ansible_check_mode"]], sort_keys=True).encode())
    return f"{arguments['_ansible_module_name']}-{digest.hexdigest()[:12]}"


def _refuse(what):
    # The warning shows even where a task ignores the error.
    Display().warning(f"No recorded answer: {what}")
    raise AnsibleError(f"No recorded answer: {what}")


class Connection(local.Connection):
    transport = "recorded"

    def exec_command(self, cmd, in_data=None, sudoable=True):
        if not in_data:
            _refuse(cmd)
        path = Path("answers", __version__, self.get_option("host"), f"{_question(in_data)}.json")
        if "NPUFLEET_RECORD" in os.environ:
            status, answer, errors = super().exec_command(cmd, in_data, sudoable)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(answer)
            return status, answer, errors
        if not path.exists():
            _refuse(path)
        return 0, path.read_bytes(), b""
