"""Rules about cables, from what the switches say over LLDP."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from .._fabric.cabling_plan import same_port
from .._fabric.ports import cable_of
from .._fleet.host import Host
from .._fleet.text import counted, listed
from .engine import UNKNOWN, UNREAD, WARN, FleetOutcome, Hit, LeftOut, Outcome, RuleSet, ports, probed, why_not_up

RULES = RuleSet(about=ports, reads=("npu.devices.port.lldp",))


def _cables(host: Host) -> dict[int, tuple[str, str]]:
    """Returns each port's switch and switch port, by physical id."""
    cables = {key: cable_of(port) for key, port in host.ports.items()}
    return {key: cable for key, cable in cables.items() if cable}


def _matches(seen: tuple[str, str], planned: tuple[str, str]) -> bool:
    """Returns whether both name one switch port. A switch may add its domain to its name."""
    return same_port(*planned) in (same_port(*seen), same_port(seen[0].partition(".")[0], seen[1]))


@RULES.for_host(
    "cable-plan",
    "Move the cable, or correct the plan.",
    codes=("EI0006",),
    declared=("gate_cabling_plan",),
    asks_for=(("gate_cabling_plan", ""),),
    examines=lambda host: ((key, "its row of the cabling plan") for key in host.cabling or ()),
)
def _against_plan(host: Host) -> Outcome:
    """With `gate_cabling_plan`: a port is not on its planned switch port. Unknown where the switch is silent."""
    if not host.cabling:
        cause = "gate_cabling_plan is not set" if host.cabling is None else "the cabling plan has no row for the host"
        if host.ports:
            yield LeftOut(cause)
        return
    if any(chip["ub"] for chip in host.chips.values()):
        evidence = f"the plan has {counted(len(host.cabling), 'row')} for it"
        yield Hit("The cables of UB ports cannot be confirmed", evidence, WARN, "Take the rows out of the plan.")
        yield LeftOut("UB ports give no LLDP")
        return
    if set(host.ports) - set(host.cabling):
        yield LeftOut("the cabling plan has no row for some of its ports", in_part=True)
    seen = _cables(host)
    for key, planned in host.cabling.items():
        should = f"should be on {' '.join(planned)}"
        if key not in host.ports:
            yield Hit(
                "The cabling plan names a port that the host lacks",
                f"port {key} {should}",
                devices=(key,),
                symptom_of=(*UNREAD, "port-silent"),
            )
        elif key not in seen:
            fix = "Bring the link up, and turn LLDP on at the switch."
            yield Hit(
                "A planned cable cannot be confirmed",
                f"port {key} {should}, but no switch answers",
                UNKNOWN,
                fix,
                devices=(key,),
                symptom_of=why_not_up(host.ports[key]),
            )
        elif not _matches(seen[key], planned):
            evidence = f"port {key} is on {' '.join(seen[key])}, and {should}"
            others = (other for other in seen if other in host.cabling and _matches(seen[other], planned))
            partner = next((other for other in others if _matches(seen[key], host.cabling[other])), None)
            if partner is None:
                yield Hit("A cable is not where the plan has it", evidence, devices=(key,))
            elif key < partner:
                yield Hit(
                    "Two cables are swapped",
                    f"{evidence}, where port {partner} is",
                    fix="Swap them back.",
                    devices=(key, partner),
                )


@RULES.for_fleet("cable-peers", "Check the cables. A gate_cabling_plan turns the guess into a fact.", needs_peers=True)
def _against_peers(hosts: Sequence[Host]) -> FleetOutcome:
    """Warns, as a guess, of a port on a switch that on other hosts serves other rails, unless the plan has it."""
    groups = defaultdict(list)
    for host in probed(hosts):
        if host.ports:
            groups[host.product, len(host.ports)].append(host)
            if any(port["link"] == "UP" and not port["lldp"] for port in host.ports.values()):
                yield host, LeftOut("a switch sends no LLDP", in_part=bool(_cables(host)))
    for members in groups.values():
        rails: dict[str, Counter[int]] = defaultdict(Counter)
        for host in members:
            for key, (switch, __) in _cables(host).items():
                rails[switch][key] += 1
        yield from ((host, hit) for host in members for hit in _strays(host, rails))


def _strays(host: Host, rails: dict[str, Counter[int]]) -> Iterator[Hit]:
    def is_usual(switch: str, key: int) -> bool:
        most = max(rails[switch].values())
        return most == 1 or (rails[switch][key] > 1 and 2 * rails[switch][key] >= most)

    unplanned = {key: cable for key, cable in _cables(host).items() if key not in (host.cabling or {})}
    stray = {key: cable for key, cable in unplanned.items() if not is_usual(cable[0], key)}
    for key, (switch, port) in stray.items():
        partner = next(
            (other for other, cable in stray.items() if is_usual(switch, other) and is_usual(cable[0], key)), None
        )
        if partner is None:
            usual = [other for other in sorted(rails[switch]) if is_usual(switch, other)]
            evidence = f"port {key} is on {switch} {port}, which serves port {listed(usual)} of its peers"
            yield Hit("A cable seems to be on the wrong rail (a guess from the peers)", evidence, WARN, devices=(key,))
        elif key < partner:
            where = f"port {key} on {switch} {port}, port {partner} on {' '.join(stray[partner])}"
            agree = counted(rails[switch][partner], "peer")
            yield Hit(
                "Two cables seem swapped (a guess from the peers)",
                f"{where}: {agree} have it the other way",
                WARN,
                devices=(key, partner),
            )


@RULES.for_host("cable-direct", "Nothing, unless jobs use MC2 operators, which need a switch.")
def _direct(host: Host) -> Outcome:
    """Warns, as a guess, of a port whose LLDP peer names its port as an NPU does."""
    direct = [
        key for key, port in host.ports.items() if port["lldp"] and re.fullmatch(r"eth\d+", port["lldp"]["port"] or "")
    ]
    if direct:
        yield Hit(
            "NPUs seem cabled back to back (a guess from LLDP)", f"ports {listed(direct)}", WARN, devices=tuple(direct)
        )
