"""The report in a few lines, and as fleet-report.csv."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._export.sheet import Cell, Sheet
from .._fleet.folding import folded
from .._fleet.text import counted, listed, printable
from .._incidents.spells import PLANNED, SERVICE, UNOBSERVED
from .document import FleetReport, OpenOutage
from .parts import IncidentRow, Offender, WorseningRow
from .tally import SMALL, Tally


def percent(share: float | None) -> str:
    """Rounds down, so that a fleet with an outage is never at 100%."""
    return "unknown" if share is None else f"{round(share * 1e6) // 100 / 100:.2f}%"


def minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _small(count: int) -> str:
    return " (small sample)" if count < SMALL else ""


def overview(report: FleetReport) -> Iterator[str]:
    fleet, zone = report["fleet"], report["until"][19:]
    spent, rate = fleet["host_hours"], fleet["failures_per_1000_host_days"]
    period = f"{minute(report['since'])} to {minute(report['until'])} {zone}"
    yield f"Fleet report: {counted(fleet['hosts'], 'host')}, {period}"
    if fleet["availability"] is None:
        yield "Availability: unknown, since gates have observed too little of this period"
    else:
        of_chips = fleet["chip_availability"]
        chips = "" if of_chips is None else f", and {percent(of_chips)} of chip-hours"
        yield f"Availability: {percent(fleet['availability'])} of the observed host-hours{chips}"
    unknown = f"{spent[UNOBSERVED]:,.0f} unknown ({percent(spent[UNOBSERVED] / (sum(spent.values()) or 1))})"
    lost = f"{fleet['lost_host_hours']:,.0f} lost, {spent[PLANNED]:,.0f} planned"
    yield f"Host-hours: {spent[SERVICE]:,.0f} in service, {lost}, {unknown}"
    per_days = "" if rate is None else f", or {rate:,.1f} for each 1,000 host-days{_small(fleet['failures'])}"
    yield f"Failures: {fleet['failures']} in {fleet['host_days_in_service']:,.1f} host-days of service{per_days}"
    repairs, mean, middle = fleet["repairs"], fleet["mean_hours_to_repair"], fleet["median_hours_to_repair"]
    sample = f"{counted(repairs, 'repair')}{_small(repairs)}"
    times = f"mean {mean:,.1f} h, median {middle:,.1f} h, of {sample}" if repairs else "no repair was timed"
    still = folded((it["host"] for it in report["open_outages"]), 4) or "none"
    yield printable(f"Time to repair: {times}; still down: {still}")
    yield from report["notes"]


def summary(report: FleetReport) -> list[str]:
    causes = (
        f"{it['name']} ({it['lost_host_hours']:,.0f} host-hours, {it['lost_chip_hours']:,.0f} chip-hours)"
        for it in report["causes"]
    )
    repeats, worse = len(report["repeat_offenders"]), len(report["worsening"])
    parts = f"Repeat offenders: {repeats}; parts that are getting worse: {worse}"
    return [*overview(report), printable(f"Causes: {listed(causes, 2)}"), parts]


def _flat(row: Mapping[str, object]) -> Iterator[tuple[str, Cell]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from ((f"{key}_{state}", amount) for state, amount in value.items())
        elif isinstance(value, list):
            yield key, ", ".join(value)
        elif isinstance(value, (str, int, float)) or value is None:
            yield key, value


def sheet_text(report: FleetReport) -> str:
    """All tables are one below the other, and the first column names each row's."""
    tables: dict[str, Sequence[Mapping[str, object]]] = {
        "fleet": [{**report["fleet"], "since": report["since"], "until": report["until"]}],
        "cause": report["causes"],
        **report["groups"],
        "open_outage": report["open_outages"],
        "repeat_offender": report["repeat_offenders"],
        "worsening": report["worsening"],
        "timeline": report["timeline"],
        "host": report["hosts"],
        "incident": report["incidents"],
    }
    sheet = Sheet(_COLUMNS)
    for table, rows in tables.items():
        for cells in map(dict, map(_flat, rows)):
            sheet.add([table, *map(cells.get, _COLUMNS[1:])])
    return sheet.text()


# The same in every report, so that a spreadsheet's formulas keep their columns.
_COLUMNS = (
    "table",
    *dict(_flat(Tally().figures(""))),
    *dict.fromkeys(key for kind in (IncidentRow, WorseningRow, Offender, OpenOutage) for key in kind.__annotations__),
)
