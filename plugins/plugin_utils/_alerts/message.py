"""The news in words. It is plain text that fits WeCom's 2,048 bytes, whatever the size of the fleet."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...module_utils._repair.records import TICKET
from .._fleet.folding import folded
from .._fleet.text import counted, listed, printable
from .news import BREAKER, FENCED, FINDING, INCIDENT, OUT, RUN, Matter, News, Situation

_MAX_BYTES, _MAX_RANGES = 1900, 8
# Messengers make mentions and links of these.
_MARKUP = {"<": "(", ">": ")", "@": "(at)", "://": "[:]", "](": "] ("}
# And a link of a bare domain or address, which our own variables and files only resemble.
_DOMAIN = re.compile(r"(?i)[\w.-]+\.[^\W\d_]{2,}(?![^\W_])|\d+(?:\.\d+){3}(?=[/:])")
_OURS = re.compile(r"npufleet(\.ascend|_expect)\.\w+|[\w-]+\.(conf|json|ya?ml|toml|csv|html)")
_TICKET_FIX = (
    "Fix: Hand over tickets/HOST.txt from the repair's report folder. After the work, run release for that host."
)
_ENDS = {
    OUT: "Back in service",
    FENCED: "No longer fenced",
    BREAKER: "The breaker was reset",
    RUN: "The gate works again",
}


class Notice(NamedTuple):
    title: str
    body: str
    # Apprise's type, which gives the colour.
    mood: str


def _cut(text: str, size: int) -> str:
    return text if len(text.encode()) <= size else text.encode()[: size - 3].decode(errors="ignore") + "..."


def _plain(text: str) -> str:
    for markup, harmless in _MARKUP.items():
        text = text.replace(markup, harmless)
    return printable(text)


def _quoted(text: str, size: int) -> str:
    """Returns words that may come from a host."""
    inert = _DOMAIN.sub(lambda it: it[0] if _OURS.fullmatch(it[0]) else it[0].replace(".", "[.]"), _plain(text))
    return _cut(inert, size)


def _hosts(matters: Iterable[Matter]) -> str:
    names = {it.host for it in matters if it.host}
    return _cut(_plain(f"{len(names)} hosts, " * (len(names) > 3) + folded(names, _MAX_RANGES)), 100)


def _lists(news: News, now: Situation) -> Iterator[tuple[str, Sequence[Matter]]]:
    """Yields a heading for each kind of news that is no new cause."""
    tickets = {it.host: it for it in news.begun if it.kind == TICKET}
    yield "Ticket for a technician", list(tickets.values())
    yield "Taken out", [it for it in news.begun if it.kind == OUT and it.host not in tickets]
    yield "Chip fenced", [it for it in news.begun if it.kind == FENCED]
    yield "Came and went", [it._replace(rule=it.rule or it.kind) for it in news.passed if it.kind != OUT]
    yield "Taken out and put back", [it for it in news.passed if it.kind == OUT]
    unproven = {it.place for it, is_proven in now.ended.items() if not is_proven}
    faults = [it for it in news.ended if it.kind in (INCIDENT, FINDING)]
    yield "Recovered", [it for it in faults if it.place not in unproven]
    yield "Closed without proof", [it for it in faults if it.place in unproven]
    yield from ((heading, [it for it in news.ended if it.kind == kind]) for kind, heading in _ENDS.items())


def _line(heading: str, matters: Sequence[Matter]) -> str:
    hosts, rules = _hosts(matters), sorted({it.rule for it in matters if it.rule})
    line = heading + f": {hosts}" * bool(hosts) + f" ({_quoted(listed(rules, 3), 70)})" * bool(rules)
    return f"{line}\n{_TICKET_FIX}" if matters[0].kind == TICKET else line


def _causes(news: News, now: Situation) -> list[str]:
    """Returns two lines for each new cause: first those of the whole fleet, and then those with the most hosts."""
    alike = defaultdict(list)
    for it in news.begun:
        if it.kind in (BREAKER, RUN, INCIDENT, FINDING):
            alike[it.rule, now.open[it][0]].append(it)
    blocks = []
    for (rule, cause), own in sorted(alike.items(), key=lambda it: (bool(it[1][0].host), -len(it[1]))):
        head = f"NEW {_quoted(rule, 50)}" if rule else "The breaker has TRIPPED"
        where = f" on {_hosts(own)}" if own[0].host else ""
        blocks.append(f"{head}{where}: {_quoted(cause, 200)}\nFix: {_quoted(now.open[own[0]][1], 240)}")
    return blocks


def notice_of(news: News, now: Situation, link: str | None) -> Notice | None:
    causes, lists = _causes(news, now), [(heading, own) for heading, own in _lists(news, now) if own]
    if not (causes or lists):
        return None
    headings = [counted(len(causes), "new cause")] * bool(causes) + [heading.lower() for heading, __ in lists]
    title, lines = f"npufleet: {listed(headings, 3)}", [_line(*one) for one in lists]
    older = now.open.keys() - set(news.begun)
    if faults := [it for it in older if it.kind in (INCIDENT, FINDING)]:
        lines.append(_line("Still open", faults))
    recovered = {it.host for it in news.ended}
    if held := [it for it in older if it.kind == OUT and it.host in recovered]:
        lines.append(_line("Still out", held))
    last = [f"Open {link}"] if link and len(link.encode()) < 300 else []

    def size(*parts: str) -> int:
        return len("\n".join((title, *parts, *last)).encode())

    shown = causes[:1]
    while causes[len(shown) :] and size(*causes[: len(shown) + 1], *lines) < _MAX_BYTES:
        shown = causes[: len(shown) + 1]
    if more := len(causes) - len(shown):
        shown.append(f"The gate's page has {counted(more, 'more new cause')}")
    body = "\n".join((_cut("\n".join((*shown, *lines)), _MAX_BYTES + 60 - size()), *last))
    is_mixed = news.begun or news.passed or any(it.host in recovered for it in older)
    return Notice(title, body, "failure" if causes else "warning" if is_mixed else "success")
