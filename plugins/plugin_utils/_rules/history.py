"""Rules that need more than one earlier reading."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone

from .._fleet.host import Host
from .._fleet.text import listed
from .._history.memory import Event
from .._history.wear import LASTING, WEAR
from .engine import FAIL, HARDWARE, WARN, Hit, LeftOut, Outcome, RuleSet, npus, runs_jobs

RULES = RuleSet(finds=HARDWARE)

# MindCluster's device plugin isolates a chip that raises one of these so many times within 24 hours.
_TWICE = (
    *("80A18008", "80A38008", "80A58008", "80B58000", "80B78000", "80B98000", "80B98008", "80BB8000", "80BB8008"),
    *("80BD8000", "80BD8008", "80C78008", "80C98000", "80C98008", "80CB8008", "80CD8008", "80CF8008", "80D98008"),
    *("80DE1801", "80DF8008", "80E01801", "80E18008", "80E38008", "80E39200", "80E3A202", "80E3A203", "80E78000"),
    *("80E78008", "80F18000", "80F18008", "80F38008", "80F78008", "81318008", "81338008", "813B8008", "81478008"),
    *("81578008", "815F8008", "81938008", "81958008", "81978008"),
)
_LIMITS = {**dict.fromkeys(_TWICE, 2), "80E18005": 3, "81078603": 5}
_WINDOW, _RELEASE = timedelta(hours=24), timedelta(hours=48)
# So many times make a pattern, where the vendor gives no number.
_PATTERN = 3
# More than the gates' own times can make of a steady rate.
_FASTER = 1.2
NO_HISTORY = LeftOut("gate_history holds no earlier reading")


def _series(host: Host, kind: str) -> Iterable[list[Event]]:
    """Groups the events by their part and their code or counter, oldest first."""
    series = defaultdict(list)
    for event in host.events:
        if event.kind == kind:
            series[event.part.name, event.what].append(event)
    return series.values()


def when(time: datetime) -> str:
    return f"{time.astimezone(timezone.utc):%Y-%m-%d %H:%M}"


def _isolated_until(times: Sequence[datetime], limit: int) -> datetime | None:
    spans = zip(times, times[limit - 1 :])
    return max((last + _RELEASE for first, last in spans if last - first <= _WINDOW), default=None)


@RULES.for_host(
    "npu-repeat",
    "Take the chip out of service and test it under load. Replace the board if the fault returns.",
    about=npus,
    reads=("npu.devices.error_codes",),
    warns_of_lesser=True,
)
def _repeat(host: Host) -> Outcome:
    """With `gate_history`: a chip's fault code has cleared and come back, as gates or the node check have seen. It
    fails for 48 hours where the vendor would isolate the chip, as for two of some codes in 24 hours. Slower repeats
    warn."""
    if host.has_npus and host.past is None:
        yield NO_HISTORY
    for events in _series(host, "fault"):
        part, code, times = events[0].part, events[0].what, [event.time for event in events]
        seen = f"{part.name}: {code} appeared {len(times)} times: {listed(map(when, times[::-1]), 5)} (UTC)"
        until = _isolated_until(times, _LIMITS[code]) if code in _LIMITS else None
        if until and host.read_at <= until:
            message = "A fault has come back so soon that the vendor isolates the chip"
            yield Hit(
                message,
                f"{seen}. It blocks until {when(until)}, unless it is waived",
                FAIL,
                devices=(part.device,),
                until=until,
            )
        elif len(times) >= _LIMITS.get(code, _PATTERN):
            yield Hit("A chip's fault keeps coming back", seen, WARN, devices=(part.device,))


def _rate(event: Event) -> float:
    """Returns the rise for each hour. Readings that are only minutes apart count as an hour apart."""
    return event.amount / max((event.time - (event.since or event.time)) / timedelta(hours=1), 1)


def _is_trend(rises: Sequence[Event]) -> bool:
    last = rises[-1]
    is_faster = all(_rate(one) * _FASTER <= _rate(other) for one, other in zip(rises, rises[1:]))
    return len(rises) == _PATTERN and last.amount >= WEAR.get(last.what, 1) and (is_faster or last.what in LASTING)


@RULES.for_host(
    "part-worsening",
    "Plan the repair before a job dies: the board for HBM and HCCS, and else the fibre and the optics at both ends.",
    about=runs_jobs,
    reads=("npu.devices", "rdma.devices"),
)
def _worsening(host: Host) -> Outcome:
    """With `gate_history`: warns of an error counter whose last three rises were each faster, of isolated HBM pages
    that have grown three times, and of an optic that has lost half of its light."""
    if runs_jobs(host) and host.past is None:
        yield NO_HISTORY
    for events in _series(host, "rise"):
        latest, last = events[-_PATTERN:], events[-1]
        # Not only in the gate that saw the rise, which may have been a quick one that nobody read.
        if host.read_at - last.time <= _RELEASE and _is_trend(latest):
            rises = listed(f"{event.amount} more by {when(event.time)}" for event in latest)
            evidence = f"{last.part.name} {last.what}: {rises} (UTC)"
            yield Hit("A part's errors are getting worse", evidence, WARN, devices=(last.part.device,))
    for *__, last in _series(host, "dim"):
        if last.time == host.read_at and last.since:
            evidence = f"{last.part.name}: its weakest lane is {last.amount} dB below that of {when(last.since)} (UTC)"
            yield Hit("An optic receives less and less light", evidence, WARN, devices=(last.part.device,))
