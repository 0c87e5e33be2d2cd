"""Tells the targets of gate_notify what is new. Nothing here fails a run."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from ...module_utils._host.errors import Refusal
from .._alerts import bookmarks, seen
from .._alerts.message import notice_of
from .._alerts.news import Situation
from .._alerts.sender import BAD_URL
from .._alerts.targets import Recipient, recipients, urls_in
from .._fleet.host import plain
from .._fleet.play import Play
from .._fleet.settings import Folders
from .._incidents import ledger
from .._report.tower import url_of
from . import repair
from .step import SKIPPED, Result, fleet_step


class MessagePlace(Folders):
    gate_report_url: str | None


def _urls(play: Play) -> list[str]:
    try:
        return urls_in(plain(play.templated(play.variables["gate_notify"])))
    except Exception:  # noqa: BLE001
        # Ansible's errors quote the value, and those of its vault are of several kinds.
        raise Refusal("its value cannot be read. Check its templates, and the vault's password") from None


def _ledger(play: Play, place: MessagePlace) -> ledger.Ledger:
    unkept, run = seen.UNKEPT.find(), repair.RUN.find()
    if unkept and run:
        for name, order in run.orders.items():
            if order.record:
                unkept.keep_hold(name, order.record, is_pending=True)
            if order.fences is not None:
                unkept.keep_fences(name, order.fences)
        if run.breaker:
            unkept.keep_breaker([play.host_name], run.breaker)
    return unkept or ledger.read(ledger.folder_of(place))


def _tell(play: Play, targets: list[Recipient], page: str) -> Result:
    place, gate = play.read(MessagePlace), seen.SEEN.take_each([""]).get("")
    link = url_of(place["gate_report_url"], page)
    notes, warnings, troubles = list[str](), list[str](), list[str]()
    with bookmarks.changing(ledger.folder_of(place), play.is_check, troubles) as marks:
        now = Situation(_ledger(play, place), dict.fromkeys(play.inventory), gate)
        news = [now.news_for(marks.get(target.key)) for target in targets]
        notices = [notice_of(own, now, link) for own in news]
        with ThreadPoolExecutor(len(targets)) as pool:
            failures = pool.map(Recipient.send, targets, [None if play.is_check else it for it in notices])
        for target, own, notice, failure in zip(targets, news, notices, failures):
            if failure != BAD_URL:
                marks[target.key] = own.if_unsent if failure and notice else own.if_sent
            if failure:
                later = ". A later run sends its news" if notice else ""
                warnings.append(f"gate_notify, {target.label}: {failure}{later}")
            elif notice and play.is_check:
                notes += [f"Would send to {target.label}: {notice.title}", *notice.body.splitlines()]
            elif notice:
                notes.append(f"Sent to {target.label}: {notice.title}")
    warnings += [f"gate_notify: {trouble}, so a message may be repeated" for trouble in troubles[:1]]
    return {"notes": notes, "warnings": warnings}


@fleet_step
def notify(play: Play, *, page: str = "gate.html") -> Result:
    try:
        declared = play.each(seen.listeners(play), lambda: _urls(play))
        targets = recipients([url for urls in declared.values() for url in urls])
        return _tell(play, targets, page) if targets else SKIPPED
    except Refusal as error:
        return {"warnings": [f"gate_notify: no message was sent: {error}"]}


def after_stop(play: Play) -> Result:
    """Sends the message of a run that has begun a gate, and has stopped before the task that would send it."""
    return {key: value for key, value in notify(play).items() if key != "skipped"} if seen.SEEN.find() else {}
