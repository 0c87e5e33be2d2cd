"""What every module shares: the common options, and the one place where an error fails the task."""

from __future__ import annotations

import json
from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from .errors import Facts, HostError
from .files import HostFiles
from .tools import Runner

ROOT_OPTIONS = {"root": {"type": "path", "default": "/"}}
TOOL_OPTIONS = {
    "timeout": {"type": "float", "default": 15},
    "concurrency": {"type": "int", "default": 8},
}
_MAX_OPTION = 86400
HEALTH_OPTIONS = {"health": {"type": "bool", "default": True}}
NPU_OPTIONS = {
    "source": {"type": "str", "default": "auto", "choices": ["auto", "dcmi", "npu-smi"]},
    "query_tls": {"type": "bool", "default": False},
}


def runner_for(module: AnsibleModule) -> Runner:
    for name in TOOL_OPTIONS:
        if not 0 < module.params[name] <= _MAX_OPTION:
            raise HostError(f"{name} must be above zero and at most {_MAX_OPTION}, not {module.params[name]}")
    return Runner(HostFiles(module.params["root"]), module.params["timeout"], module.params["concurrency"])


def run(options: Facts, work: Callable[[AnsibleModule], Facts]) -> None:
    """A result with `failed` set fails the task, and keeps what was done before the failure."""
    module = AnsibleModule(argument_spec={**ROOT_OPTIONS, **options}, supports_check_mode=True)
    try:
        result = work(module)
    except HostError as error:
        result = {"failed": True, "msg": str(error)}
    # A name or variable that is not UTF-8 would make Ansible refuse the whole result.
    result = json.loads(json.dumps(result, ensure_ascii=False).encode("utf-8", "replace"))
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
