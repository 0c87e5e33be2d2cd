"""What a task's result has to tell, whatever module it is from."""

from __future__ import annotations

import json

from ...module_utils._facts.typed import Untyped
from .changes import label_of

HIDDEN = "(hidden by no_log)"
_DETAILS = ("reason", "assertion", "failed_when_result", "rc", "stdout", "stderr", "module_stdout", "module_stderr")
_BOOKKEEPING = ("changed", "failed", "skipped", "invocation", "warnings", "deprecations", "exception", "diff", "item")


def warnings_of(values: Untyped) -> list[str]:
    deprecated = (one.get("msg") if isinstance(one, dict) else one for one in values.get("deprecations") or ())
    return [*map(str, values.get("warnings") or ()), *(f"Deprecated: {text}" for text in deprecated)]


def cause_of(values: Untyped) -> str:
    if "censored" in values:
        return HIDDEN
    lines = [_text(values["msg"])] if values.get("msg") else []
    lines += [f"{key}: {_text(values[key])}" for key in _DETAILS if values.get(key)]
    # From ansible-core 2.19 on, the message has the error, and there is a traceback only on request.
    error = str(values.get("exception") or "").strip().rpartition("\n")[2]
    if error != "(traceback unavailable)" and error.rpartition(": ")[2] not in "".join(lines):
        lines.append(error)
    label, cause = label_of(values), "\n".join(lines) or _text(_own(values))
    return f"{label}: {cause}" if label else cause


def messages_of(values: Untyped) -> list[str]:
    """Returns the messages of the module debug. Each item of a list is one."""
    if "censored" in values:
        return [HIDDEN]
    if "msg" not in values:
        return [f"{name}: {_text(value)}" for name, value in _own(values).items()]
    return list(map(_text, values["msg"] if isinstance(values["msg"], list) else [values["msg"]]))


def _own(values: Untyped) -> Untyped:
    """Returns the result without what Ansible adds. A loop's item may hold what its label is meant to hide."""
    added = (*_BOOKKEEPING, "ansible_loop", "ansible_loop_var", "ansible_index_var", values.get("ansible_loop_var"))
    own = {key: value for key, value in values.items() if key not in added and not key.startswith("_ansible")}
    # `debug: var=item` has nothing else.
    label = label_of(values)
    return own or ({"item": label} if label else {})


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.rstrip().replace("\r\n", "\n")
    return json.dumps(value, ensure_ascii=False, default=str)
