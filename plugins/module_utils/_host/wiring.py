"""What every module shares: the common options, and the one place where an error fails the task."""

from __future__ import annotations

import gc
import json
import traceback
from typing import Any, Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from .._facts.typed import Untyped
from .errors import Refusal, our_bug
from .files import HostFiles
from .payload import compile_once
from .tools import Runner

# Here, because every module imports this file, and most of its other code after it.
compile_once()
# Loading code makes many objects and little garbage, so the collector's usual pace only costs time.
gc.set_threshold(100_000)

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
            raise Refusal(f"{name} must be above zero and at most {_MAX_OPTION}, not {module.params[name]}")
    return Runner(HostFiles(module.params["root"]), module.params["timeout"], module.params["concurrency"])


def _as_utf8(result: Mapping[str, object]) -> Any:
    """Returns the result as valid UTF-8, because one stray byte would make Ansible refuse all of it."""
    return json.loads(json.dumps(result, ensure_ascii=False).encode("utf-8", "replace"))


def run(options: Untyped, work: Callable[[AnsibleModule], Mapping[str, object]]) -> None:
    """Runs a module. A result with `failed` set fails the task, and keeps what was done before the failure."""
    module = AnsibleModule(argument_spec={**ROOT_OPTIONS, **options}, supports_check_mode=True)
    try:
        result = _as_utf8(work(module))
    except Refusal as error:
        result = _as_utf8({"failed": True, "msg": str(error)})
    except Exception as error:  # noqa: BLE001
        result = _as_utf8({"failed": True, "msg": our_bug(error), "exception": traceback.format_exc()})
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
