"""Drops the heartbeat's news that a host has heard already. Each of its ranks logs all of it, several times."""

from __future__ import annotations

from .account import LogEvent, LogFile

# The second copy shows that the news has spread.
_COPIES, _SAME_SECONDS = 2, 120


class Echoes:
    def __init__(self) -> None:
        self._heard: dict[object, list[float]] = {}

    def dropped_from(self, log: LogFile) -> LogFile:
        # A rank's last news shows how long it has lived.
        last = {it.get("pid"): it for it in log["events"] if it["kind"] == "heartbeat" and "server" in it}
        events = (
            it for it in log["events"] if it["kind"] != "heartbeat" or self._is_new(it) or it is last.get(it.get("pid"))
        )
        return {**log, "events": list(events)}

    def _is_new(self, event: LogEvent) -> bool:
        news = event["status"].split()[-1], event["peer_server"], event["peer_physical"], event.get("by_server")
        time, times = event.get("time", 0), self._heard.setdefault(news, [])
        is_new = sum(abs(time - other) < _SAME_SECONDS for other in times) < _COPIES
        times += [time] if is_new else []
        return is_new
