"""Reads a variable such as diagnose_since, as people type a time."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone

from ...module_utils._host.errors import Refusal

_UNITS = {"s(ec(ond)?s?)?": 1, "m(in(ute)?s?)?": 60, "h((ou)?rs?)?": 3600, "d(ays?)?": 86400, "w(eeks?)?": 604800}
_AMOUNT = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([a-z]+) ?")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_MOMENT = re.compile(
    r"(?:(?P<date>[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2})|(?P<day>today|yesterday))?"
    # HCCL and torchrun join the date and the time with - and _. A clock has its minutes.
    r"(?:(?:^|[-_t ])(?P<clock>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)[.0-9]*)?"
    r" ?(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-9]{2})?)?)"
)
_FORMS = "Give an age such as 2h or 3days, or a time such as 2027-01-15T03:00, which may end in Z or +08:00"


def local_text(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds)).astimezone().isoformat(" ")


def _age(text: str) -> float | None:
    amounts = _AMOUNT.findall(text)
    parts = [float(size) * unit for size, word in amounts for name, unit in _UNITS.items() if re.fullmatch(name, word)]
    return sum(parts) if len(parts) == len(amounts) and not _AMOUNT.sub("", text) else None


def _moment(text: str, now: float) -> float:
    found = _MOMENT.fullmatch(text)
    # After a date alone, -03 may be the hour or the zone.
    if not found or not (found["clock"] or ((found["date"] or found["day"]) and not found["sign"])):
        raise ValueError("it can mean several times, or none")
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    zone = timezone(-offset if found["sign"] == "-" else offset) if found["zone"] else None
    day = datetime.fromtimestamp(now, zone) - timedelta(_DAYS_AGO.get(found["day"], 0))
    numbers = re.findall(r"[0-9]+", f"{found['date'] or day.date()} {found['clock']}")
    year, month, date, hour, minute, second, *__ = *map(int, numbers), 0, 0, 0
    moment = datetime(year, month, date, hour, minute, second, tzinfo=zone)
    if moment.timestamp() != moment.replace(fold=1).timestamp():
        raise ValueError("the controller's clock changes at that time, so it needs a zone")
    return moment.timestamp()


def parse_since(value: object, now: float, name: str = "diagnose_since") -> float | None:
    """Returns seconds since 1970. A time without a zone is in the controller's."""
    if value is None:
        return None
    text = " ".join(str(value).lower().split())
    age = _age(text.removesuffix(" ago").removeprefix("-"))
    try:
        since = now - age if age else _moment(text, now)
    except (ValueError, OverflowError) as error:
        raise Refusal(f"{name} is {value!r}: {error}. {_FORMS}") from None
    if since > now:
        raise Refusal(f"{name} is {value!r}, which is in the future. The controller has {local_text(now)}")
    return max(since, 0)
