"""topology.html, and the same in a few lines for the console. The page has no script."""

from __future__ import annotations

import zlib
from collections import defaultdict
from html import escape
from pathlib import Path
from string import Template

from .._fleet.text import counted, listed, printable
from .graph import Graph, Place

_MAX_GAPS = 8


def headline(graph: Graph) -> str:
    places = graph.hosts.values()
    leaves, domains = {place.tiers[0] for place in places if place.tiers}, {place.domain for place in places} - {None}
    depth = max(len(place.tiers) for place in places)
    parts = (len(places), "host"), (len(leaves), "leaf group"), (depth, "tier"), (len(domains), "accelerator domain")
    return f"{'Partial topology' if graph.partial else 'Topology'}: {', '.join(counted(*part) for part in parts)}"


def _gaps(graph: Graph) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for name, gap in (
        *((name, gap) for name, place in graph.hosts.items() for gap in place.gaps),
        *graph.left_out.items(),
    ):
        hosts[printable(gap)].append(name)
    return hosts


def summary(graph: Graph, folder: str) -> list[str]:
    gaps = [f"{listed(hosts, 5)}: {gap}" for gap, hosts in _gaps(graph).items()]
    partial = [f"It replaces nothing, because {graph.partial}"] if graph.partial else []
    more = [f"{counted(len(gaps) - _MAX_GAPS, 'more note')} in topology.html"] if len(gaps) > _MAX_GAPS else []
    return [headline(graph), *partial, *gaps[:_MAX_GAPS], *more, f"Files, and topology.html: {folder}"]


def _tone(domain: str | None) -> str:
    return f' style="background:hsl({zlib.crc32(domain.encode()) % 360} 65% 84%)"' if domain else ""


def _boxes(rows: list[tuple[list[str], str, Place]]) -> str:
    """Each row is the boxes that a host lies in, from the outside."""
    inner, hosts = defaultdict(list), []
    for path, name, place in rows:
        if path:
            inner[path[0]].append((path[1:], name, place))
        else:
            rails = (f"{rail}: {switch}" for rail, switch in place.rails.items())
            about = "\n".join(filter(None, (place.sub_domain or place.domain, *rails, *place.gaps)))
            hosts.append(f'<span title="{escape(about)}"{_tone(place.domain)}>{escape(name)}</span>')
    boxes = (
        f"<section><h3>{escape(title)} <small>{counted(len(own), 'host')}</small></h3>"
        f"<div>{_boxes(own)}</div></section>"
        for title, own in sorted(inner.items())
    )
    return "".join((*boxes, *hosts))


def page_text(graph: Graph) -> str:
    hosts = graph.hosts.items()
    fabric = [(place.tiers[::-1] or ["No known switch"], name, place) for name, place in hosts]
    domains = [
        ([place.domain, *filter(None, [place.sub_domain])], name, place) for name, place in hosts if place.domain
    ]
    notes = [*filter(None, [graph.partial]), *(f"{', '.join(names)}: {gap}" for gap, names in _gaps(graph).items())]
    return Template(Path(__file__).with_name("picture.html").read_text(encoding="utf-8")).substitute(
        headline=headline(graph),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        fabric=_boxes(fabric),
        domains=_boxes(domains) or "None found.",
    )
