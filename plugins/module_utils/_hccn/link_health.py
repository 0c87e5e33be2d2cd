"""Reads the health of the chips' links, with as few launches as will show it."""

from __future__ import annotations

from functools import partial
from typing import Callable, TypeVar

from .._facts.npu import Chip, Port, Ub
from .._host.errors import Gaps, Refusal, UnsupportedError
from .._host.tools import UnresponsiveError
from .._npu.generations import Generation
from .._npu.link_counters import FEC_COUNTERS, PACKET_COUNTERS, UB_COUNTERS, FromDcmi, UbFromDcmi
from . import link_output
from .tool import HccnTool

Value = TypeVar("Value")

# No error, which would block the host: old releases fail on these queries for cables that they cannot read.
FAILED_QUERY = "link-failure"
_ALSO_UNSUPPORTED = ("Command unsupported on", "Please specify a valid cmd")


class LinkReader:
    """Asks one chip. After a query that hangs or stays busy it asks no more, so the optics come last."""

    def __init__(self, tool: HccnTool, tool_id: int, chip: Chip, gaps: Gaps, is_stuck: bool) -> None:
        self._tool, self._id, self._chip, self._gaps = tool, tool_id, chip, gaps
        self._is_stuck = is_stuck

    def read(self, generation: Generation, from_dcmi: dict[str, FromDcmi]) -> None:
        known = from_dcmi.get(str(self._chip["physical_id"]), {})
        if self._chip["port"]:
            self._read_roce(self._chip["port"], known.get("counters", {}), generation)
        elif self._chip["ub"]:
            self._read_ub(self._chip["ub"], known.get("ub", {}))

    def _ask(self, part: str, unread: list[str], name: str, parse: Callable[[str], Value], query: str) -> Value | None:
        try:
            if not self._is_stuck:
                return self._tool.query(parse, *query.split())
        except Refusal as error:
            self._is_stuck = isinstance(error, UnresponsiveError)
            lacks = isinstance(error, UnsupportedError) or any(phrase in str(error) for phrase in _ALSO_UNSUPPORTED)
            self._gaps.skip("link" if lacks else FAILED_QUERY, f"{part} {name}", error)
        if name not in unread:
            unread.append(name)
        return None

    def _read_roce(self, port: Port, known: dict[str, int], generation: Generation) -> None:
        def ask(name: str, parse: Callable[[str], Value], query: str) -> Value | None:
            return self._ask(f"port {self._id}", port["unread"], name, parse, f"-i {self._id} {query} -g")

        is_up = port["link"] == "UP"
        port["link_history"] = ask("link_history", link_output.parse_link_history, "-link_stat")
        counters = dict(known) if is_up else {}
        for query, names in (("-stat", PACKET_COUNTERS), ("-stat_extra", FEC_COUNTERS)):
            if is_up and counters.keys().isdisjoint(names):
                counters.update(ask("counters", partial(link_output.parse_counters, names=names), query) or {})
        port["counters"] = counters or None
        if counters and "counters" in port["unread"]:
            port["unread"].remove("counters")
        port["fec"] = ask("fec", link_output.parse_fec, "-fec") if generation.switchable_fec else None
        port["optics"] = ask("optics", link_output.parse_optics, "-optical")

    def _read_ub(self, ub: Ub, from_dcmi: dict[str, UbFromDcmi]) -> None:
        later = []
        for port in ub["ports"]:
            place = f"{port['die']}/{port['port']}"
            port["unread"] = []
            port["link_history"] = port["lanes"] = port["counters"] = port["optics"] = None
            ask = partial(self._ask, f"NPU {self._chip['physical_id']} UB port {place}", port["unread"])
            where = f"-i {self._id} -u {port['die']} -p {port['port']}"
            if port["link"] == "UP":
                known = from_dcmi.get(place)
                counters = partial(link_output.parse_counters, names=UB_COUNTERS)
                port["link_history"] = ask("link_history", link_output.parse_link_history, f"-g -link_stat {where}")
                port["lanes"] = known["lanes"] if known else ask("lanes", link_output.parse_lanes, f"-g -speed {where}")
                port["counters"] = (known and known["counters"]) or ask("counters", counters, f"-g -stat {where}")
            if port["media"] == "Optical":
                later.append((port, ask, where))
        for port, ask, where in later:
            port["optics"] = ask("optics", link_output.parse_ub_optics, f"-g -optical {where}")
