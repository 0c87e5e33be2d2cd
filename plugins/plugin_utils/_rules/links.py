"""Rules about the NPUs' own links."""

from __future__ import annotations

from ...module_utils._hccn.ports import QUIET_NET_HEALTH
from ...module_utils._hccn.settings import FAMILIES
from .._fleet.host import Host
from .._fleet.text import listed
from .engine import FAIL, WARN, Hit, Outcome, RuleSet

RULES = RuleSet()


def _links(host: Host) -> dict[str, str | None]:
    links = {f"port {port_id}": port["link"] for port_id, port in host.ports.items()}
    for physical_id, chip in host.chips.items():
        for port in chip["ub"]["ports"] if chip["ub"] else ():
            links[f"NPU {physical_id} UB port {port['die']}/{port['port']}"] = port["link"]
    return links


def uses_fabric(host: Host) -> bool:
    declared = host.expects("device_fabric")
    return "UP" in _links(host).values() if declared is None else bool(declared)


@RULES.for_host("link-down", "Check the optics, the cable and the switch port.", codes=("EI0006", "103900"))
def _link_down(host: Host) -> Outcome:
    """An NPU's link is down. It fails where another link of the host is up, unless `npufleet_expect.device_fabric`
    says otherwise, and warns elsewhere."""
    down = [name for name, link in _links(host).items() if link == "DOWN"]
    if host.expects("device_fabric") and not _links(host) and not host.errors("listing", "port"):
        yield Hit(
            "The NPUs have no links of their own",
            "npufleet_expect.device_fabric is true",
            fix="Correct npufleet_expect.",
        )
    elif down and uses_fabric(host):
        yield Hit("An NPU's link is down", listed(down))
    elif down:
        fix = "Nothing, if jobs stay within the host. Otherwise cable it, and set npufleet_expect.device_fabric: true."
        yield Hit("NPU links are down on a host that seems not to use them", listed(down), WARN, fix)


@RULES.for_host("link-address", "Declare the port's address, and run converge.")
def _link_address(host: Host) -> Outcome:
    """A port has no address although others do, or although `npufleet_expect.device_fabric` is true."""
    known = {port_id: port for port_id, port in host.ports.items() if "address" not in port["unread"]}
    bare = [port_id for port_id, port in known.items() if not any(port.get(family.address) for family in FAMILIES)]
    if bare and (len(bare) < len(known) or host.expects("device_fabric")):
        blocks = uses_fabric(host) and not host.settings["hccn_allow_partial"]
        yield Hit("An NPU's port has no address", f"physical ids {listed(bare)}", FAIL if blocks else WARN)


@RULES.for_host(
    "link-health", "Check the switch's VLAN and gateway, or correct the port's netdetect.", codes=("EI0006",)
)
def _link_health(host: Host) -> Outcome:
    """A port whose link is up cannot reach its netdetect address."""
    for port_id, port in host.ports.items():
        target = next(filter(None, (port.get(family.netdetect) for family in FAMILIES)), None)
        if target and port["link"] == "UP" and port["net_health"] not in (None, *QUIET_NET_HEALTH):
            # The check restarts whenever its target is set, so this state passes by itself.
            severity = WARN if port["net_health"] == "Detect ip set" else FAIL
            yield Hit(
                "A port cannot reach its netdetect address",
                f"port {port_id} to {target}: {port['net_health']}",
                severity,
            )
