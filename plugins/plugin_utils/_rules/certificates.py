"""Rules about the chips' TLS certificates."""

from __future__ import annotations

import time
from datetime import datetime, timedelta

from ...module_utils._facts.link import Certificate
from .._fleet.host import Host
from .engine import FAIL, WARN, Hit, LeftOut, Outcome, RuleSet
from .links import uses_fabric

RULES = RuleSet()

_DAY = 86400


def _date(seconds: int) -> str:
    return f"{datetime(1970, 1, 1) + timedelta(seconds=seconds):%Y-%m-%d %H:%M} UTC"


def _problem(certificate: Certificate, now: float) -> tuple[str, str, bool] | None:
    """Returns the message, the evidence, and whether connections are sure to fail. A sound one gives None."""
    name, start, end = certificate["name"], certificate["start"], certificate["end"]
    if name == "crl":
        # A list is short-lived, and not every release refuses an old one.
        return ("A TLS revocation list is out of date", f"{name} ended at {_date(end)}", False) if end <= now else None
    if end <= now:
        return "A TLS certificate has expired", f"{name} expired at {_date(end)}", True
    if start > now:
        return "A TLS certificate is not valid yet", f"{name} starts at {_date(start)}", True
    if end - now <= certificate["alarm_days"] * _DAY:
        return "A TLS certificate will expire soon", f"{name} ends at {_date(end)}", False
    return None


@RULES.for_host(
    "tls-certificate",
    "Load new certificates with hccn_tool, or turn TLS off on the whole fabric.",
    codes=("EI0006", "EI0016"),
    about=lambda host: any(chip["port"] or chip["ub"] for chip in host.chips.values()),
    reads=tuple(f"npu.devices.{side}.{name}" for side in ("port", "ub") for name in ("tls", "certificates")),
    warns_of_lesser=True,
)
def _dates(host: Host) -> Outcome:
    """TLS is on, and a chip's certificate has expired or is not valid yet. Warns within the chip's own alarm time, of
    an old revocation list, and on a host that does not use its links."""
    # A job starts now, however old the snapshot is.
    now = max(time.time(), host.read_at.timestamp())
    for key, chip in host.chips.items():
        side = chip["port"] or chip["ub"]
        if not (side and side["tls"]):
            continue
        if side["certificates"] is None:
            yield LeftOut("hccn_tool printed the certificates' dates in an unknown form")
        for message, evidence, is_fatal in filter(None, (_problem(one, now) for one in side["certificates"] or ())):
            severity = FAIL if is_fatal and uses_fabric(host) else WARN
            yield Hit(message, f"NPU {key}: {evidence}", severity, devices=(key,))
