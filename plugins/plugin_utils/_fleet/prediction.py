"""Brings facts up to date with a writer's result, so that later plans in check mode match a real run."""

from __future__ import annotations

from ...module_utils._host.errors import Facts
from .host import plain


def after_change(node: Facts, result: Facts) -> Facts:
    node, result = dict(plain(node)), plain(result)
    npu = node["facts"]["npufleet_npu"]
    addresses = {entry.pop("physical_id"): entry for entry in result.get("addresses", ())}
    for chip in npu["devices"]:
        if chip["port"]:
            chip["port"].update(addresses.get(chip["physical_id"], {}))
    if "conf_present" in result:
        npu["hccn_conf"]["present"] = result["conf_present"]
    if npu["ranktable"]["path"] in result.get("moved", ()):
        npu["ranktable"].update(present=False, text=None, defect=None)
    return node
