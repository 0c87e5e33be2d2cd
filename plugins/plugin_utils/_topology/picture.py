"""topology.html, and the same in a few lines for the console."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timezone
from html import escape
from pathlib import Path
from string import Template

from ...module_utils._rdma.probe import natural_order
from .._fleet.text import counted, listed, printable
from .._report.page import scripted
from .graph import NPU_RAIL, Graph, Place

_MAX_GAPS = 8
# In steps of this angle, hues that follow each other are far apart. Red comes late, as it looks like a fault.
_BLUE, _GOLDEN_ANGLE = 215, -137.508


def headline(graph: Graph) -> str:
    places = graph.hosts.values()
    leaves, domains = {place.tiers[0] for place in places if place.tiers}, {place.domain for place in places} - {None}
    depth = max(len(place.tiers) for place in places)
    parts = (len(places), "host"), (len(leaves), "leaf group"), (depth, "tier"), (len(domains), "accelerator domain")
    return f"{'Partial topology' if graph.partial else 'Topology'}: {', '.join(counted(*part) for part in parts)}"


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=natural_order)


def _gaps(graph: Graph) -> dict[str, list[str]]:
    hosts = defaultdict(list)
    for name, gap in (
        *((name, gap) for name, place in graph.hosts.items() for gap in place.gaps),
        *graph.left_out.items(),
    ):
        hosts[printable(gap)].append(name)
    return {gap: _in_order(names) for gap, names in hosts.items()}


def summary(graph: Graph, folder: str) -> list[str]:
    gaps = [f"{listed(hosts, 5)}: {gap}" for gap, hosts in _gaps(graph).items()]
    partial = [f"It replaces nothing, because {graph.partial}"] if graph.partial else []
    more = [f"{counted(len(gaps) - _MAX_GAPS, 'more note')} in topology.html"] if len(gaps) > _MAX_GAPS else []
    return [headline(graph), *partial, *gaps[:_MAX_GAPS], *more, f"Files, and topology.html: {folder}"]


def _usual_rails(places: Sequence[Place]) -> dict[str, str]:
    """Returns the usual switch of each rail. A host that has lost a rail has no vote on it."""
    sizes = Counter((place.chip, rail) for place in places for rail in place.rails)
    votes = Counter((place.chip, cable) for place in places for cable in place.rails.items())
    return dict(cable for (chip, cable), count in reversed(votes.most_common()) if 2 * count > sizes[chip, cable[0]])


def _boxes(paths: dict[str, list[str]], draw: Callable[[list[str]], str]) -> str:
    """Returns nested boxes as HTML. `paths` has the boxes that each host lies in, the outermost first."""
    inside: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, path in paths.items():
        inside[path[0]][name] = path[1:]
    boxes = []
    for title in _in_order(inside):
        deeper = {name: path for name, path in inside[title].items() if path}
        own = _in_order(inside[title].keys() - deeper.keys())
        boxes.append(
            f'<section class="{"tier" if deeper else "leaf"}">'
            f"<h3>{escape(title)} <small>{counted(len(inside[title]), 'host')}</small></h3>"
            f"<div>{_boxes(deeper, draw)}</div>{draw(own)}</section>"
        )
    return "".join(boxes)


class _Hosts:
    """Draws the hosts of one box."""

    def __init__(self, graph: Graph) -> None:
        self._places = graph.hosts
        self._in_use = {(place.chip, rail) for place in graph.hosts.values() for rail in place.rails}
        domains = _in_order({place.domain for place in graph.hosts.values() if place.domain})
        self._tones: dict[str | None, str] = {
            domain: f"background:hsl({(_BLUE + index * _GOLDEN_ANGLE) % 360:.0f} 70% {86 - 8 * (index % 2)}%)"
            for index, domain in enumerate(domains)
        }

    def _host(self, name: str, domain: str | None = None, odd: Sequence[str] = ()) -> str:
        place, tone = self._places[name], self._tones.get(self._places[name].domain, "")
        words = " ".join(
            dict.fromkeys(filter(None, (*place.rails.values(), *place.tiers, place.domain, place.sub_domain)))
        )
        below = (f"<small>{escape(domain)}</small>" if domain else "", *(f"<em>{escape(one)}</em>" for one in odd))
        classes = "host odd" if odd else "host"
        return f'<a class="{classes}" data-place="{escape(words)}" style="{tone}">{escape(name)}{"".join(below)}</a>'

    def plain(self, names: list[str]) -> str:
        return f"<div>{''.join(map(self._host, names))}</div>"

    def _lost(self, place: Place, common: Iterable[str]) -> list[str]:
        """Returns the rails that it should have. A port that no like host has cabled is a spare, unless on an NPU."""
        has_npu_rail = any(rail.startswith(NPU_RAIL) for rail in place.rails)
        dark = (
            it
            for it in place.dark_rails
            if (place.chip, it) in self._in_use or (has_npu_rail and it.startswith(NPU_RAIL))
        )
        return _in_order({*dark, *common} - place.rails.keys())

    def with_rails(self, names: list[str]) -> str:
        places, hosts = [self._places[name] for name in names], []
        usual = _usual_rails(places)
        sizes = Counter(place.chip for place in places)
        holders = Counter((place.chip, rail) for place in places for rail in place.rails)
        for name, place in zip(names, places):
            odd = [
                f"{rail}: {place.rails[rail]}"
                for rail in _in_order(place.rails)
                if place.rails[rail] != usual.get(rail)
            ]
            lost = self._lost(
                place,
                (rail for (chip, rail), count in holders.items() if chip == place.chip and 2 * count > sizes[chip]),
            )
            odd += [f"{', '.join(lost)}: no switch"] if lost else []
            hosts.append(self._host(name, place.sub_domain or place.domain, odd))
        rails = (f"<dt>{escape(rail)}</dt><dd>{escape(usual[rail])}</dd>" for rail in _in_order(usual))
        return f"<dl>{''.join(rails)}</dl><div>{''.join(hosts)}</div>"


def page_text(graph: Graph) -> str:
    places, hosts = graph.hosts.items(), _Hosts(graph)
    fabric = {name: place.tiers[::-1] or ["No known switch"] for name, place in places}
    domains = {name: [place.domain, *filter(None, [place.sub_domain])] for name, place in places if place.domain}
    notes = [*filter(None, [graph.partial]), *(f"{', '.join(names)}: {gap}" for gap, names in _gaps(graph).items())]
    return Template(Path(__file__).with_name("picture.html").read_text(encoding="utf-8")).substitute(
        scripted("query", "topology"),
        headline=headline(graph),
        created=f"{datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC",
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        fabric=_boxes(fabric, hosts.with_rails),
        domains=_boxes(domains, hosts.plain) or "None found.",
    )
