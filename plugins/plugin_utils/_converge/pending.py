"""Which roles have work on a host, as its facts show. A host with none is spared their executions."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ...module_utils._hccn import conf
from ...module_utils._hccn import plan as port_plan
from ...module_utils._host.errors import Facts
from ...module_utils._transport import paths
from .._cdi import npu as cdi
from .._cdi.specs import specs_of
from .._fleet.host import Host
from .._hccn import declaration
from .._ranktable import host_file
from .._rules import transport as transport_rules
from .._transport import plan as transport


def _hccn(host: Host) -> bool:
    plan, file = declaration.plan(host), host.npu["hccn_conf"]
    if not (plan["apply"] and host.generation):
        return bool(plan["problems"])
    text = file["text"] or ""
    ports = port_plan.plan_ports(host.chips, declaration.declare(host).wanted, text)
    for key, port in ports.items():
        if port.todo or set(port.wanted) & set(host.ports[key]["unread"]) or port.stored.get("dhcp"):
            return True
    values = port_plan.file_values(ports, host.generation, host.settings["hccn_mend_file"])
    return bool(file["interrupted"] or file["defect"] or conf.render(text, values) != text)


def _ranktable(host: Host) -> bool:
    return bool(host_file.plan(host)["quarantine"])


def _cdi(host: Host) -> bool:
    plan, existing = cdi.plan(host), specs_of(host).get(cdi.PATH)
    consents = {"disabled": "cdi_configure_runtimes", "restart-needed": "cdi_allow_restart"}
    states = {runtime["cdi"] for runtime in host.system["runtimes"]} if host.settings["cdi_state"] == "present" else ()
    differs = plan["state"] != "keep" and (plan["set_aside"] or plan["spec"] != (existing and existing.content))
    return bool(plan["problems"] or differs or any(host.settings.get(consents.get(state, "")) for state in states))


def _transport(host: Host) -> bool:
    plan = transport.plan(host)
    if not plan["files"]:
        return bool(plan["problems"])
    wanted, spec = transport.desired(host), specs_of(host).get(transport.RDMA_SPEC)
    return (
        host.system["transport"]["files"][paths.STATE_FILE] != wanted.state.text()
        or (spec and spec.content) != wanted.spec
        or any(transport_rules.differences(host, wanted))
    )


_CHECKS = {"hccn": _hccn, "ranktable": _ranktable, "cdi": _cdi, "transport": _transport}


def pending(host: Host, roles: Collection[str] = tuple(_CHECKS)) -> list[str]:
    """The roles that would change or refuse something."""
    return [role for role, has_work in _CHECKS.items() if role in roles and has_work(host)]


def refusals(host: Host, roles: Collection[str]) -> list[str]:
    plans: dict[str, Callable[[Host], Facts]] = {"hccn": declaration.plan, "cdi": cdi.plan, "transport": transport.plan}
    return [f"{role}: {problem}" for role in plans if role in roles for problem in plans[role](host)["problems"]]


def has_work(host: Host, roles: Collection[str]) -> bool:
    # The other keys of a site's TENT file may be secret, so only the host can compare them with our copy.
    return bool(pending(host, roles) or ("transport" in roles and host.system["transport"]["site_tent"]))
