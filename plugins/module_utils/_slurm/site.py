"""What a site's Slurm already has: its nodes, its use of a topology, and the lines of gres.conf that declare NPUs."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import Iterator

from .._facts.typed import TypedDict
from .._host import edits
from .._host.errors import Refusal, excerpt
from .._host.files import HostFiles
from .._host.tools import Runner
from . import tools

# scontrol prints about 1 KiB for each node.
_MAX_LISTING = 64 * 1024 * 1024
_MAX_INCLUDE_DEPTH = 8
_PAIR = re.compile(r'(?<!\S)(\w+)\s*=\s*(?:"([^"]*)"|(\S+))')
_COMMENT = re.compile(r"(?<!\\)#.*")
_INCLUDE = re.compile(r"\s*include\s+(\S+)", re.IGNORECASE)


class ConfiguredNode(TypedDict):
    aliases: list[str]
    npu_types: list[str]  # As in slurm.conf


class GresLine(TypedDict):
    path: str
    nodes: str | None
    type: str | None
    file: str | None


class GresLines(TypedDict):
    site: list[GresLine]
    ours: list[GresLine]


class TopologyUse(TypedDict):
    plugin: str | None
    names: list[str]


class Site(TypedDict):
    release: list[int]
    nodes: dict[str, ConfiguredNode]
    topology: TopologyUse | None  # None where the folder has no slurm.conf
    npu_lines: GresLines | None  # None unless they were asked for


def release(runner: Runner) -> list[int]:
    """Returns the year and month of Slurm's release."""
    text = tools.run(runner, "scontrol", "--version")
    match = re.search(r"\b(\d+)\.(\d+)\.", text)
    if not match:
        raise Refusal(f"scontrol --version printed something unknown: {excerpt(text) or 'nothing'}")
    return [int(number) for number in match.groups()]


def nodes(runner: Runner) -> dict[str, ConfiguredNode]:
    """Returns every node, also those in no partition, which sinfo leaves out."""
    listing = tools.run(
        replace(runner, max_output=_MAX_LISTING), "scontrol", "--all", "--future", "--oneliner", "show", "nodes"
    )
    found: dict[str, ConfiguredNode] = {}
    for line in listing.splitlines():
        if line.startswith("NodeName="):
            # Free text, such as a reason, comes last, so the first of each key counts.
            own = dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S+)", line)))
            found[own["NodeName"]] = {
                "aliases": [own[key] for key in ("NodeHostName", "NodeAddr") if key in own],
                "npu_types": _npu_types(own.get("Gres", "")),
            }
    if not found:
        raise Refusal(f"scontrol lists no node: {excerpt(listing) or 'no output'}")
    return found


def _npu_types(gres: str) -> list[str]:
    """Returns the NPU types in a text like `npu:910b:8(S:0-1),nic:2`. An entry without one gives an empty type."""
    entries = (entry.split(":") for entry in re.sub(r"\(.*?\)", "", gres).split(","))
    types = ([word for word in words[1:-1] if word != "no_consume"] for words in entries if words[0] == "npu")
    return sorted({"".join(own) for own in types})


def npu_lines(files: HostFiles, folder: str) -> GresLines:
    path = f"{folder}/gres.conf"

    def found_in(text: str) -> list[GresLine]:
        return [
            {"path": source, "nodes": line.get("nodename"), "type": line.get("type"), "file": line.get("file")}
            for source, line in _lines(files, folder, path, text)
            if line.get("name", "").lower() == "npu"
        ]

    before, ours, after = edits.split_section(path, files.read(path) or "")
    return {"site": found_in(before + after), "ours": found_in(ours or "")}


def topology_use(files: HostFiles, folder: str) -> TopologyUse | None:
    """Reads the use of topologies from slurm.conf and not from the controller, since a reconfigure reads the file."""
    path = f"{folder}/slurm.conf"
    text = files.read(path)
    if text is None:
        return None
    lines = [line for __, line in _lines(files, folder, path, text)]
    plugins = [line["topologyplugin"] for line in lines if "topologyplugin" in line]
    # A partition names a topology. A node names several, each with its place in it.
    names = {entry.partition(":")[0] for line in lines if "topology" in line for entry in line["topology"].split(",")}
    return {"plugin": plugins[-1].rpartition("/")[2] if plugins else None, "names": sorted(names)}


def _cluster_name(files: HostFiles, folder: str) -> str:
    names = re.findall(r"(?im)^\s*ClusterName\s*=\s*\"?([^\s\"#]+)", files.read(f"{folder}/slurm.conf") or "")
    return str(names[-1]).lower() if names else "%c"


def _lines(files: HostFiles, folder: str, path: str, text: str, depth: int = 0) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each line's file, and its values by their keys in lower case."""
    for line in re.sub(r"\\[ \t\r]*\n", "", _COMMENT.sub("", text)).split("\n"):
        include = _INCLUDE.match(line)
        if not include:
            yield path, {key.lower(): quoted or bare for key, quoted, bare in _PAIR.findall(line)}
            continue
        if depth == _MAX_INCLUDE_DEPTH:
            raise Refusal(f"{path}: Include goes more than {depth} files deep, or in a circle")
        wanted = posixpath.join(folder, include.group(1).replace("%c", _cluster_name(files, folder)))
        found = files.matching(wanted)
        if not found and "*" not in wanted:
            raise Refusal(f"{path} includes {wanted}, which is not there")
        for other in found:
            yield from _lines(files, folder, other, files.read(other) or "", depth + 1)
