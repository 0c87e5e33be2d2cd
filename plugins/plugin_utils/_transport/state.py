"""What an earlier run has left on the host: the epoch, the allow-list and the variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ...module_utils._host import strict_json
from ...module_utils._host.edits import json_text
from ...module_utils._host.errors import Refusal
from ...module_utils._transport.paths import ENV_FILE, STATE_FILE
from .._fleet.host import Host
from .._plan.held import is_foreign
from .allow_list import AllowList

SCHEMA = 1


@dataclass(frozen=True)
class State:
    epoch: int = 0
    allowed: AllowList | None = None

    def text(self) -> str:
        allowed = self.allowed and {"origin": self.allowed.origin, "ports": self.allowed.ports}
        return json_text({"schema": SCHEMA, "epoch": self.epoch, "allowed": allowed})


def read_state(host: Host) -> State:
    return _state_from(host.system["transport"]["files"][STATE_FILE])


@lru_cache(maxsize=64)
def _state_from(text: str | None) -> State:
    if text is None:
        return State()
    try:
        stored = strict_json.loads(text)
        if stored["schema"] != SCHEMA:
            raise Refusal(f"its schema is {stored['schema']}, and this release knows {SCHEMA}")
        allowed = stored["allowed"]
        ports = {name: list(map(int, numbers)) for name, numbers in allowed["ports"].items()} if allowed else {}
        return State(int(stored["epoch"]), AllowList(ports, allowed["origin"]) if allowed else None)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"{STATE_FILE} is not usable ({error}); delete it to start again at epoch 0") from None


@lru_cache(maxsize=8192)
def assignments(text: str | None) -> Mapping[str, str]:
    """Returns the variables exactly as written, since a carriage return or a space would reach the job too."""
    return dict(re.findall(r"^(\w+)=([^\n]*)", text or "", re.MULTILINE))


def written_environment(host: Host) -> Mapping[str, str]:
    return assignments(host.system["transport"]["files"][ENV_FILE])


def has_run(host: Host) -> bool:
    """Returns whether the role has run here. Either file shows it, so that deleting one does not hide the drift."""
    files = host.system["transport"]["files"]
    return files[STATE_FILE] is not None or (files[ENV_FILE] is not None and not is_foreign(files[ENV_FILE]))


def effective_variable(host: Host, name: str) -> str | None:
    """Returns the variable's value from our file, or else the site's."""
    site = host.system["transport"]["environment"].get(name)
    return written_environment(host).get(name) or (site["value"] if site else None) or None
