"""Lays domains out as Slurm's blocks.

Slurm joins 2, 4, 8 ... neighbours into a block of a larger size. It takes every block for full: a job must fit into one
block of the smallest size that could hold it, and into as few blocks of the size below as could hold it. Its search
gives up at a block that has no node for the job, so empty blocks cannot serve to keep domains apart.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ...module_utils._host.errors import Refusal
from .._fleet.text import listed
from .graph import UNPLACED, Graph

_MAX_JOINED = 1 << 15

# A block's name and its nodes.
Block = tuple[str, list[str]]


@dataclass(frozen=True)
class Layout:
    sizes: list[int]
    blocks: list[Block]
    # What the given sizes cost.
    warning: str | None = None


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _check_sizes(sizes: Sequence[int]) -> None:
    steps = ((larger // smaller, larger % smaller) for smaller, larger in zip(sizes, sizes[1:]))
    if any(size < 1 for size in sizes) or any(rest or step < 2 or step != _power_of_two(step) for step, rest in steps):
        raise Refusal(f"topology_block_sizes is {list(sizes)}; each must be the one before times a power of two")
    if sizes and sizes[-1] > sizes[0] * _MAX_JOINED:
        raise Refusal(f"topology_block_sizes is {list(sizes)}; the last may be {_MAX_JOINED} times the first")


def _reach(lowers: Mapping[int, list[int]], width: int, count: int, is_top: bool) -> list[int]:
    """Returns the most nodes that a job gets from one, two or more blocks, each `width` of all `count` wide."""
    rows = sorted((-sum(own), len(own) == min(width, count - at * width)) for at, own in lowers.items())
    found = next((taken for taken, (__, is_whole) in enumerate(rows, 1) if not is_whole), len(rows))
    # Above the largest size, Slurm does not count a last block that lacks some of its parts.
    counted = sorted((sum(own) for at, own in lowers.items() if not is_top or at < count // width), reverse=True)
    return list(map(min, accumulate(-nodes for nodes, __ in rows[:found]), accumulate([*counted, 0])))


def refused_jobs(layout: Layout, counts: Mapping[int, int]) -> Iterator[int]:
    """Yields the job sizes that a pool cannot serve. `counts` has the pool's nodes by the position of each block."""
    sizes, total, done = layout.sizes, sum(counts.values()), 0
    for lower, upper in zip((sizes[0], *sizes), (*sizes, None)):
        width, span = lower // sizes[0], upper // sizes[0] if upper else len(layout.blocks)
        uppers: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for at, count in counts.items():
            uppers[at // span][at // width].append(count)
        largest = max(sum(map(sum, lowers.values())) for lowers in uppers.values())
        reaches = [_reach(lowers, width, len(layout.blocks), upper is None) for lowers in uppers.values()]
        last = min(upper or total, total)
        for job in range(done + 1, last + 1):
            allowed = -(-job // lower)
            # A job that may use all lower blocks is not held to them.
            offers = [largest] if allowed * width == span else (own[min(allowed, len(own)) - 1] for own in reaches)
            if all(nodes < job for nodes in offers):
                yield job
        done = last


def _with_top(layout: Layout) -> list[Layout]:
    """Returns the layout, and a variant with a last size that holds all nodes, which keeps no job from any node."""
    base, nodes = layout.sizes[0], sum(len(names) for __, names in layout.blocks)
    top = base * _power_of_two(max(-(-nodes // base), len(layout.blocks)))
    return [layout, *([replace(layout, sizes=[*layout.sizes, top])] if top > layout.sizes[-1] else [])]


def _refused(graph: Graph, layout: Layout) -> Iterator[int]:
    """Returns the job sizes that Slurm would refuse. Jobs ask for one kind of chip, any domain, or any node."""
    position = {name: at for at, (__, names) in enumerate(layout.blocks) for name in names}
    pools: dict[tuple[str | None, ...], Counter[int]] = defaultdict(Counter)
    for place in graph.hosts.values():
        if place.name in position:
            pools[("nodes",)][position[place.name]] += 1
            if place.domain:
                pools[("domains",)][position[place.name]] += 1
                pools["chip", place.chip][position[place.name]] += 1
    return (job for counts in pools.values() for job in refused_jobs(layout, counts))


def _joins_parts(rows: Sequence[Sequence[Block]], sizes: Sequence[int]) -> bool:
    """Returns whether a larger block holds a part of one domain, and nodes of another."""
    ends = list(accumulate(map(len, rows)))
    return any(
        start // span != (end - 1) // span and (start % span or (end % span and end != ends[-1]))
        for span in (size // sizes[0] for size in sizes)
        for start, end in zip((0, *ends), ends)
    )


def _pieces(name: str, names: list[str], size: int | None) -> list[Block]:
    if size is None or len(names) <= size:
        return [(name, names)]
    return [(f"{name}.{at // size + 1}", names[at : at + size]) for at in range(0, len(names), size)]


def _with_warning(graph: Graph, rows: Sequence[Sequence[Block]], given: Layout) -> Layout:
    tried = [(sorted(set(_refused(graph, one))), one) for one in _with_top(given)]
    jobs, best = min(tried, key=lambda pair: len(pair[0]))
    costs = [f"Slurm may refuse jobs of {listed(jobs, 8)} nodes"] if jobs else []
    costs += ["a larger block joins parts of two"] if _joins_parts(rows, given.sizes) else []
    cause = f"topology_block_sizes {given.sizes} does not fit the domains"
    return replace(best, warning=f"{cause}: {', and '.join(costs)}. Unset it for sizes that fit") if costs else best


def _layout(graph: Graph, sizes: Sequence[int], takes_short: bool) -> Layout | None:
    domains: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for place in graph.hosts.values():
        if place.domain:
            domains[place.domain][place.sub_domain or place.domain].append(place.name)
    if not domains:
        return None
    rows = [
        [piece for name in sorted(parts) for piece in _pieces(name, parts[name], sizes[0] if sizes else None)]
        for __, parts in sorted(domains.items())
    ]
    # A short domain would shift all that follow it.
    rows.sort(key=len, reverse=True)
    # Where blocks have nodes that a job could use, Slurm gives it no node that is in none.
    others = [place.name for place in graph.hosts.values() if not place.domain]
    parts = [block for own in rows for block in own]

    def laid(own_sizes: Sequence[int], blocks: list[Block]) -> Layout:
        has_rest = len(others) >= (1 if takes_short else own_sizes[0])
        return Layout(list(own_sizes), [*blocks, (UNPLACED, others)] if has_rest else blocks)

    if sizes:
        return _with_warning(graph, rows, laid(sizes, parts))

    whole = [(name, [node for nodes in own.values() for node in nodes]) for name, own in sorted(domains.items())]
    slots, smallest = _power_of_two(len(rows[0])), min(len(names) for __, names in whole)
    can_nest = slots > 1 and not _joins_parts(rows, [1, slots])
    bases = range((max if takes_short else min)(len(names) for __, names in parts), 0, -1) if can_nest else ()
    wishes = [
        *(laid([base, base * slots], parts) for base in bases),
        laid([smallest << step for step in range(len(whole).bit_length())], whole),
    ]
    # One size that every domain reaches refuses nothing.
    fitting = (one for wish in wishes for one in _with_top(wish) if not any(_refused(graph, one)))
    return next(fitting, laid([smallest], whole))


def layout(graph: Graph, sizes: Sequence[int], takes_short: bool = True) -> Layout | None:
    """Returns the blocks. Without given sizes, it picks the finest layout in which a job of every size fits.

    `takes_short` says whether a block may have fewer nodes than the first size. Slurm before 25.05 stops on one.
    """
    _check_sizes(sizes)
    found = _layout(graph, sizes, takes_short)
    if found is None:
        return None
    for name, count in Counter(name for name, __ in found.blocks).items():
        if count > 1:
            raise Refusal(f"two of Slurm's blocks would be named {name}; rename that domain or sub-domain")
    return found
