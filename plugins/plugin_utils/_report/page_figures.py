"""The history's trends and the burn-in's figures, as gate.html shows them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta, timezone
from typing import NamedTuple

from .._fleet.burn_in_record import rate_text
from .._fleet.host import Host
from .._rules.engine import FAIL, UNKNOWN, WARN
from .document import PASS

_DAYS = 30
# By a burn-in's verdict. Any other says that the part could not be judged.
_TONES = {"good": PASS, "slow": FAIL, "floor": FAIL, "wrong": FAIL, "doubtful": WARN, "unsteady": WARN}


class Trend(NamedTuple):
    part: str
    what: str
    # The days on which it happened, oldest first, each with its amount.
    amounts: list[tuple[str, float]]


class LoadFigures(NamedTuple):
    what: str
    tone: str
    verdict: str
    figures: str
    # Of its peers' figure.
    share: float | None


def days_of(hosts: Sequence[Host]) -> list[str]:
    """Returns the days that the trends cover, in UTC. There are none without an earlier reading."""
    times = [host.read_at for host in hosts if host.past is not None]
    last = max(times).astimezone(timezone.utc).date() if times else None
    return [str(last - timedelta(days=back)) for back in reversed(range(_DAYS))] if last else []


def trends_of(host: Host, days: Sequence[str]) -> list[Trend]:
    series: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for event in host.events:
        if event.kind != "fast" and (day := str(event.time.astimezone(timezone.utc).date())) in days:
            amounts = series[event.part.name, event.kind, event.what]
            # Each gate tells the whole loss of light again.
            amounts[day] = (1 if event.kind == "slow" else event.amount) + (
                0 if event.kind == "dim" else amounts.get(day, 0)
            )
    trends = []
    for (part, kind, what), amounts in series.items():
        total, last = round(sum(amounts.values())), amounts[max(amounts)]
        times = "once" if total == 1 else f"{total} times"
        texts = {
            "fault": f"{what} appeared {times}",
            "slow": f"{what} was slow in a burn-in {times}",
            "rise": f"{what} rose by {total:,}",
            "dim": f"the light is {last:g} dB below its best",
        }
        trends.append(Trend(part, texts[kind], sorted(amounts.items())))
    return trends


def _load(what: str, verdict: str, figures: str, own: float | None, peers: float | None) -> LoadFigures:
    share = round(own / peers, 2) if own is not None and peers else None
    return LoadFigures(what, _TONES.get(verdict, UNKNOWN), verdict, figures, share)


def loads_of(host: Host) -> Iterator[LoadFigures]:
    if not host.burn_in:
        return
    for port in host.burn_in["ports"]:
        what = f"NPU {port['device']} port" if isinstance(port["device"], int) else port["device"]
        own, peers = port["gbps"], port["peers_gbps"]
        figures = rate_text(own) + (f", and its peers reach {rate_text(peers)}" if peers else "")
        verdict = "unsteady" if port["unsteady"] and port["verdict"] == "good" else port["verdict"]
        yield _load(what, verdict, figures, own, peers)
    for chip in host.burn_in["chips"]:
        what = chip["test"] if chip["device"] is None else f"NPU {chip['device']} {chip['test']}"
        own, peers, unit = chip["value"], chip["peers_value"], "TFLOPS" if chip["test"] == "compute" else "GB/s"
        figures = chip["note"] or f"{own} {unit}" + (f", and its peers reach {peers} {unit}" if peers else "")
        yield _load(what, chip["verdict"], figures, own, peers)
