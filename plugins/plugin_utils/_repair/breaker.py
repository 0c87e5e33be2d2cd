"""Stops a run that would take out more than a few sick hosts explain."""

from __future__ import annotations

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._facts.repair import Breaker
from ...module_utils._host.errors import Refusal
from .._fleet.commands import command
from .._fleet.text import amount, comma_list, counted, listed
from .settings import RepairSettings
from .subject import REPAIRING, Order, Subject

_OF_ONE_RUN = ("repair_hosts", "repair_reason", "repair_chips")


class BreakerAnswer(TypedDict, total=False):
    """The breaker that a lock host keeps, or why it cannot be read."""

    content: Breaker | None
    failure: str


def limits(settings: RepairSettings, size: int) -> tuple[int, int]:
    """Returns how many hosts may be out, and how many one cause may hit. By default a small fleet may lose two."""
    declared = settings["repair_max_unavailable"]
    return (
        amount("repair_max_unavailable", declared or "10%", size, 1 if declared or size < 3 else 2),
        amount("repair_max_same_cause", settings["repair_max_same_cause"], size, 2),
    )


def tripped(
    fleet: Sequence[Subject], orders: Mapping[str, Order], out: set[str], settings: RepairSettings, now: str
) -> Breaker | None:
    """Returns a new breaker if the orders exceed a limit. `out` has the hosts that are out already, for any reason."""
    budget, most_alike = limits(settings, sum(bool(one.node) for one in fleet))
    alike: dict[str, set[str]] = defaultdict(set)
    for one in fleet:
        order = orders.get(one.host.name)
        if order and (order.hold or order.fences) and not (one.is_quarantined or one.is_named):
            for cause in one.blocks:
                alike[f"{cause['rule']}: {cause['message']}"].add(one.host.name)
    cause_text, hosts = max(alike.items(), key=lambda entry: len(entry[1]), default=("", set()))
    if len(hosts) > most_alike:
        reason = f"one cause hits {counted(len(hosts), 'host')} ({listed(sorted(hosts), 4)}),"
        reason += f" and repair_max_same_cause allows {most_alike}: {cause_text}"
    elif (hosts := {name for name, order in orders.items() if order.hold} - out) and len(hosts | out) > budget:
        reason = f"{counted(len(hosts | out), 'host')} would be out, and repair_max_unavailable allows {budget}."
        reason += f" To go: {listed(sorted(hosts), 4)}. Out already: {listed(sorted(out), 4)}"
    else:
        return None
    # With a letter first, no YAML reader takes it for a number.
    return {"id": f"b{secrets.token_hex(4)}", "time": now, "reason": reason, "hosts": sorted(hosts)}


def stops(one: Subject, order: Order, out: set[str]) -> str | None:
    """Returns how a tripped breaker stops an order, or None for one that takes nothing out and changes nothing."""
    is_out = one.is_quarantined and one.host.name in out
    if (order.hold and not is_out) or len(order.fences or ()) > len(one.host.fences):
        return "the breaker has left it as it is" + ("" if one.host.name in out else ", in service")
    return "it stays out, and the breaker has stopped its remedy" if order.state == REPAIRING else None


def refusal(breaker: Breaker, mode: str, settings: RepairSettings) -> str:
    again = {name: ",".join(comma_list(settings.get(name))) for name in _OF_ONE_RUN if settings.get(name)}
    return (
        f"The breaker tripped at {breaker['time']}: {breaker['reason']}. Fix the cause or raise the limit, and then"
        f" run: {command(mode, **again, repair_reset_breaker=breaker['id'])}"
    )


def standing(answers: Mapping[str, BreakerAnswer]) -> Breaker | None:
    """Returns the breaker that a lock host keeps. One that has it is enough, and one that is unreachable has no say."""
    for name, answer in answers.items():
        if "failure" in answer:
            raise Refusal(f"The breaker on {name} cannot be read: {answer['failure']}")
        if answer["content"]:
            return answer["content"]
    if not answers:
        raise Refusal("The breaker cannot be read, since no lock host answers")
    return None
