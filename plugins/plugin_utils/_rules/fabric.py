"""Rules about pings between NPUs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._fabric import causes
from .._fabric.ping_plan import plan_pings
from .._fabric.ports import pingable_ends
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .engine import UNKNOWN, WARN, FleetOutcome, Hit, LeftOut, RuleSet, probed
from .links import uses_fabric

RULES = RuleSet()

_CAUSES = {
    causes.PORT: ("A port reaches no peer", "Check its cable, and its switch port's VLAN."),
    causes.HOST: ("No port of the host reaches a peer", "Check its addresses, gateways and switch ports."),
    causes.LEAF_PAIR: ("Two leaf switches do not reach each other", "Check the routes and spine links between them."),
    causes.UPLINK: ("A leaf switch reaches no other leaf", "Check its uplinks and routes."),
    causes.LEAF: ("No ping passes a leaf switch", "Check the switch and its VLANs."),
    causes.PATH: (
        "Two ports do not reach each other, although each reaches others",
        "Check the spine links between them.",
    ),
}


@RULES.for_fleet("fabric-ping", "Follow the finding's own fix.", codes=("EI0006", "103900", "503900", "561000"))
def _ping(hosts: Sequence[Host]) -> FleetOutcome:
    """With `gate_ping`: pings between NPUs fail, reduced to a port, a host or a leaf. Partial loss warns."""
    known = {host.name: host for host in probed(hosts) if host.ports}
    if not any(host.settings["gate_ping"] for host in known.values()):
        yield from ((host, LeftOut("no pings were sent; gate_ping: true sends them")) for host in known.values())
        return
    plan = plan_pings(pingable_ends(known.values()))
    yield from _unpinged(list(known.values()), {(end.host, end.physical_id) for end, __ in plan.pairs})
    yield from (
        (known[end.host], LeftOut("a rail has too many leaves to ping every pair")) for end in plan.partly_covered
    )

    results = {
        (host.name, ping["physical_id"], ping["address"]): ping for host in known.values() for ping in host.pings or ()
    }
    reached = {}
    for source, target in plan.pairs:
        ping = results.get((source.host, source.physical_id, target.address), {"error": "the host did not send it"})
        label = f"port {source.physical_id} to {target}"
        if ping["error"]:
            yield (
                known[source.host],
                Hit("A ping gave no result", f"{label}: {ping['error']}", UNKNOWN, "Run hccn_tool -ping by hand."),
            )
            continue
        reached[source, target] = ping["received"] > 0
        if 0 < ping["received"] < ping["sent"]:
            evidence = f"{label}: {ping['received']} of {ping['sent']} came back"
            yield (
                known[source.host],
                Hit("Pings lose packets", evidence, WARN, "Check the optics and the switch's error counters."),
            )
    for cause in causes.find_causes(reached):
        message, fix = _CAUSES[cause.kind]
        evidence = f"{cause.name}: {counted(cause.failed, 'ping')} failed, and none passed"
        if cause.failed == 1 and cause.kind != causes.PATH and not cause.rivals:
            message = f"{message} (a guess from one ping)"
        if cause.rivals:
            message, evidence = (
                f"{message} (a guess)",
                f"{evidence}. It may as well be {listed(cause.rivals, 3, ' or ')}",
            )
        yield from ((known[name], Hit(message, evidence, fix=fix)) for name in cause.hosts)


def _unpinged(hosts: list[Host], pinging: set[tuple[str, int]]) -> FleetOutcome:
    """A port that is down, has no address or is alone in its subnet fails where most of its peers are not."""
    ports = Counter((host.product, key) for host in hosts for key in host.ports)
    pinged = Counter((host.product, key) for host in hosts for key in host.ports if (host.name, key) in pinging)
    for host in hosts:
        for key, port in host.ports.items():
            # link-down fails the second kind.
            if (host.name, key) in pinging or (port["link"] == "DOWN" and uses_fabric(host)):
                continue
            if 2 * pinged[host.product, key] > ports[host.product, key] and host.expects("device_fabric") is not False:
                evidence = f"port {key}: link {port['link']}, address {port['address'] or port.get('ipv6_address')}"
                fix = "Put it on its rail, or set npufleet_expect.device_fabric: false."
                yield host, Hit("A port is not on the rail of its peers", evidence, fix=fix)
            else:
                yield host, LeftOut("a port is down, has no address, or has no peer on its rail")
