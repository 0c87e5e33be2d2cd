"""What changed where, for the console and for the summary that ends a playbook."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...module_utils._facts.typed import Untyped
from .._fleet.folding import folded


def parts_of(result: Untyped) -> list[str]:
    """Returns the parts that a result says it has changed, if it names any."""
    for key in ("changed_parts", "changed_paths"):
        if isinstance(result.get(key), list):
            return list(map(str, result[key]))
    if result.get("changed_nodes"):
        return [f"the Nodes {folded(map(str, result['changed_nodes']))}"]
    names = (result.get("dest"), result.get("path"), label_of(result))
    return [name for name in names if name and isinstance(name, str)][:1]


def label_of(result: Untyped) -> str | None:
    """Returns the label of a loop's item, or None outside a loop."""
    label = result.get("_ansible_item_label", result.get(result.get("ansible_loop_var", "")))
    return None if label is None else str(label)


def by_hosts(parts: Mapping[str, Iterable[str]]) -> Iterator[tuple[frozenset[str], str]]:
    """Groups the changed parts by the hosts on which they changed, so that each part is named once."""
    hosts, groups = defaultdict(set), defaultdict(list)
    for host in sorted(parts):
        for part in parts[host]:
            hosts[part].add(host)
    for part, own in hosts.items():
        groups[frozenset(own)].append(part)
    return ((own, _joined(groups[own])) for own in sorted(groups, key=len, reverse=True))


def _joined(parts: list[str]) -> str:
    """Joins the parts, with the files of one folder in braces as a shell takes them."""
    folders = defaultdict(list)
    for part in filter(None, parts):
        folder = part[: part.rfind("/") + 1] if part.startswith("/") else part
        folders[folder].append(part[len(folder) :])
    return ", ".join(folder + (f"{{{','.join(own)}}}" if own[1:] else own[0]) for folder, own in folders.items())


def summary_of(
    subject: str, hosts: Mapping[str, list[str]], places: Mapping[str, list[str]], is_check: bool
) -> list[str]:
    lines = [f"{folded(own)}: {parts}" for own, parts in by_hosts(hosts)]
    lines += [f"{place}: {_joined(parts)}" for place, parts in places.items() if parts]
    title = f"Changes that a real run would make to {subject}:" if is_check else f"Changes to {subject}:"
    return [title, *(f"    {line}" for line in lines)] if lines else [f"{title} none"]
