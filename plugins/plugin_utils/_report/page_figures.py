"""The history's trends and the burn-in's figures, as gate.html shows them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

from .._fleet.burn_in_record import rate_text
from .._fleet.host import Host
from .._history.memory import Event
from .._history.series import rises
from .._history.wear import WEAR
from .._rules.engine import FAIL, UNKNOWN, WARN
from .._rules.judgement import Finding
from .counters import counters_of
from .document import PASS

_DAYS = 30
# Of one finding. They bound the page's size, and the time that the history takes to read.
_MAX_HOSTS, _MAX_TRENDS = 256, 4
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


def trends_of(events: Iterable[Event], days: Sequence[str]) -> list[Trend]:
    series: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for event in events:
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


def trends_by_cause(
    findings: Sequence[Finding], hosts: Sequence[Host], days: Sequence[str], history: Path | None
) -> Iterator[tuple[str, str, list[Trend]]]:
    """Yields a finding's message, one of its hosts, and the trends of the counters that the finding is about."""
    by_name = {host.name: host for host in hosts}
    pairs = ((finding, by_name[name]) for finding in findings for name in finding["hosts"][:_MAX_HOSTS])
    about = [(finding, host, own) for finding, host in pairs if (own := counters_of(finding, host))]
    wanted = {(host.name, *counter) for __, host, own in about for counter in own if counter[1] not in WEAR}
    readings = {}
    for name in {name for name, *__ in wanted}:
        parts = (
            part._replace(counters={key: it for key, it in part.counters.items() if (name, part.name, key) in wanted})
            for part in by_name[name].parts
        )
        if counted := [part for part in parts if part.counters]:
            readings[name] = by_name[name].read_at, counted
    others = rises(history, readings, date.fromisoformat(days[0])) if history and readings else {}
    for finding, host, own in about:
        events = (it for it in (*host.events, *others.get(host.name, ())) if (it.part.name, it.what) in own)
        yield finding["message"], host.name, trends_of(events, days)[:_MAX_TRENDS]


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
