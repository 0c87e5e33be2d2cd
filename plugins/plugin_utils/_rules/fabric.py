"""Rules about pings between NPUs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from .._fabric import causes
from .._fabric.ping_plan import plan_pings, sent_pairs
from .._fabric.ports import pingable_ends
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .engine import NETWORK, UNKNOWN, WARN, FleetOutcome, Hit, LeftOut, RuleSet, ports, probed, why_not_up

RULES = RuleSet(about=ports, reads=("npu.devices.port.address", "npu.devices.port.link"), finds=NETWORK)

_DEAD = ("Alarm", "Critical")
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


@RULES.for_fleet(
    "fabric-ping",
    "Follow the finding's own fix.",
    codes=("EI0006", "103900", "503900", "561000"),
    examines=lambda host: ((ping["physical_id"], "a ping") for ping in host.pings or ()),
    asks_for=(("gate_ping", "true"),),
)
def _ping(hosts: Sequence[Host]) -> FleetOutcome:
    """With `gate_ping`: pings between NPUs fail, reduced to a port, a host or a leaf. Partial loss warns."""
    known = {host.name: host for host in probed(hosts) if host.ports and host.settings["gate_ping"]}
    quiet = (host for host in probed(hosts) if host.ports and host.name not in known)
    yield from ((host, LeftOut("no pings were sent; gate_ping: true sends them")) for host in quiet)
    plan = plan_pings(pingable_ends(known.values()))
    yield from _unpinged(list(known.values()), plan.pairs, any(host.failure for host in hosts))
    for end in plan.partly_covered:
        yield known[end.host], LeftOut("a rail has too many leaves to ping every pair", in_part=True)

    results = {
        (host.name, ping["physical_id"], ping["address"]): ping for host in known.values() for ping in host.pings or ()
    }
    reached = {}
    # A slice that did not know the whole fleet has sent other pings than this plan has.
    sliced = {name for name, host in known.items() if host.settings["gate_snapshots"] and host.pings is not None}
    planned = {(source, target.address) for source, target in plan.pairs} if sliced else set()
    others = [it for it in sent_pairs([*known.values()]) if (it[0], it[1].address) not in planned] if sliced else []
    for source, target in (*plan.pairs, *others):
        ping = results.get((source.host, source.physical_id, target.address))
        if ping is None and source.host in sliced:
            yield known[source.host], LeftOut("collect did not know all its peers; run it again with gate_snapshots")
            continue
        label, own = f"port {source.physical_id} to {target}", (source.physical_id,)
        if ping is None or ping["sent"] is None or ping["received"] is None:
            evidence = f"{label}: {ping['error'] if ping else 'the host did not send it'}"
            yield (
                known[source.host],
                Hit("A ping gave no result", evidence, UNKNOWN, "Run hccn_tool -ping by hand.", devices=own),
            )
            continue
        reached[source, target] = ping["received"] > 0
        if 0 < ping["received"] < ping["sent"]:
            evidence = f"{label}: {ping['received']} of {ping['sent']} came back"
            fix = "Check the optics and the switch's error counters."
            yield known[source.host], Hit("Pings lose packets", evidence, WARN, fix, devices=own)
    yield from _blamed(known, reached)


def _blamed(known: dict[str, Host], reached: dict[causes.Pair, bool]) -> FleetOutcome:
    ends = {str(end): end for pair, passed in reached.items() if not passed for end in pair}
    sick = {name for name, end in ends.items() if known[end.host].chips[end.physical_id]["health"] in _DEAD}
    for cause in causes.find_causes(reached):
        if cause.name not in sick and sick.intersection(cause.rivals):
            yield known[cause.hosts[0]], LeftOut("a port's only peer is on a sick chip", in_part=True)
            continue
        message, fix = _CAUSES[cause.kind]
        evidence = f"{cause.name}: {counted(cause.failed, 'ping')} failed, and none passed"
        if cause.failed == 1 and cause.kind != causes.PATH and not cause.rivals:
            message = f"{message} (a guess from one ping)"
        if cause.rivals and cause.name not in sick:
            message = f"{message} (a guess)"
            evidence = f"{evidence}. It may as well be {listed(cause.rivals, 3, ' or ')}"
        devices = (ends[cause.name].physical_id,) if cause.kind == causes.PORT else ()
        # Any answer clears a port or a host, but only one from the far side clears the way there.
        rivals = () if cause.kind in (causes.PORT, causes.HOST) else cause.ends
        yield from (
            (known[name], Hit(message, evidence, fix=fix, devices=devices, rivals=rivals)) for name in cause.hosts
        )


def _unpinged(hosts: list[Host], pairs: list[causes.Pair], some_are_away: bool) -> FleetOutcome:
    """Judges the ports that sent no ping. Such a port fails where most of its peers sent one."""
    pinging = {(end.host, end.physical_id) for end, __ in pairs}
    usable = {(end.host, end.physical_id) for end in pingable_ends(hosts)}
    mates: dict[str, set[str]] = defaultdict(set)
    for source, target in pairs:
        mates[source.host].add(target.host)
    some_are_away = some_are_away or len({name for name, __ in usable}) < len(hosts)
    count = Counter((host.product, key) for host in hosts for key in host.ports)
    pinged = Counter((host.product, key) for host in hosts for key in host.ports if (host.name, key) in pinging)
    for host in hosts:
        own_mates = mates[host.name]
        for key, port in host.ports.items():
            if (host.name, key) in pinging:
                continue
            # A sound port is alone through no fault of its own where its peer has lost its port, or is away.
            is_deserted = (host.name, key) in usable and (
                not any((mate, key) in usable for mate in own_mates) if own_mates else some_are_away
            )
            is_odd = 2 * pinged[host.product, key] > count[host.product, key] and not is_deserted
            if is_odd and host.expected["device_fabric"] is not False:
                evidence = f"port {key}: link {port['link']}, address {port['address'] or port.get('ipv6_address')}"
                fix = "Put it on its rail, or set npufleet_expect.device_fabric: false."
                cause = why_not_up(port)
                yield (
                    host,
                    Hit("A port is not on the rail of its peers", evidence, fix=fix, devices=(key,), symptom_of=cause),
                )
            else:
                yield host, LeftOut("a port is down, has no address, or has no peer on its rail", bool(own_mates))
