"""Brings facts up to date with a writer's result, so that later plans in check mode match a real run."""

from __future__ import annotations

from ...module_utils._facts.typed import Untyped
from .host import Host, plain


def note_change(host: Host, result: Untyped) -> None:
    for entry in plain(result.get("addresses", ())):
        if port := host.ports.get(entry.pop("physical_id")):
            port.update(entry)
    if "conf_present" in result:
        host.npu["hccn_conf"]["present"] = result["conf_present"]
    if host.npu["ranktable"]["path"] in result.get("moved", ()):
        host.npu["ranktable"].update({"present": False, "text": None, "defect": None})
    for status in result.get("runtimes", ()):
        for runtime in host.system["runtimes"]:
            if runtime["name"] == status["name"]:
                runtime.update(status)
