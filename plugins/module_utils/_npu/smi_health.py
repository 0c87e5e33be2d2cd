"""A chip's signs through npu-smi."""

from __future__ import annotations

from typing import Callable, TypeVar

from .._facts.chip_health import Clock, Ecc, Hccs
from .._facts.npu import Chip
from .._host.errors import Gaps, UnsupportedError
from . import smi_health_output as output
from .generations import Generation
from .health import Signs
from .smi_output import parse_fields, whole_number
from .smi_tool import UNKNOWN_QUERY, NpuSmi, address_of

Value = TypeVar("Value")


class SmiSigns(Signs):
    def __init__(self, smi: NpuSmi, chip: Chip, generation: Generation, gaps: Gaps) -> None:
        super().__init__(chip, generation, gaps)
        self._smi = smi

    def _of_card(self, parse: Callable[[str], Value], query: str) -> Value:
        return self._smi.recall(parse, "-t", query, "-i", self.chip["card_id"])

    def _of_chip(self, parse: Callable[[str], Value], query: str) -> Value:
        return self._smi.recall(parse, "-t", query, *address_of(self.chip, self.generation))

    def _of_hccs(self, parse: Callable[[str], Value]) -> Value:
        """Asks for the HCCS link, also under the name xlink that some builds of the tool have."""
        try:
            return self._of_chip(parse, "hccs")
        except UnsupportedError as error:
            if UNKNOWN_QUERY not in str(error):
                raise
        return self._of_chip(parse, "xlink")

    def _from_block(self, read: Callable[[output.Fields], Value | None], query: str) -> Value:
        """Reads this chip's block of a card's answer. The tool leaves out the block of a chip that lacks the query."""
        value = self._of_card(lambda text: read(output.parse_chips(text).get(self.chip["chip_id"], {})), query)
        if value is None:
            raise UnsupportedError(f"`npu-smi info -t {query}` does not report it")
        return value

    def serial(self) -> str | None:
        return self._of_card(parse_fields, "board").get("Serial Number")

    def slot(self) -> int | None:
        return whole_number(self._of_card(parse_fields, "board").get("Slot ID"))

    def ecc(self) -> dict[str, Ecc]:
        def read(fields: output.Fields) -> dict[str, Ecc] | None:
            found = ((name, output.ecc_of(fields, name)) for name in self.generation.ecc_memories)
            return {name: ecc for name, ecc in found if ecc} or None

        memories = self._from_block(read, "ecc")
        if self.generation.isolates_pages:
            switches = self.attempt("ecc-enable", lambda: self._of_card(output.parse_ecc_switches, "ecc-enable")) or {}
            for name, ecc in memories.items():
                ecc["enabled"] = switches.get(name)
        return memories

    def hccs(self) -> Hccs:
        return self._of_hccs(output.parse_hccs)

    def hccs_counters(self) -> dict[str, int]:
        return self._of_hccs(output.parse_hccs_counters)

    def sio_counters(self) -> dict[str, int]:
        return {"sio_errors": self._of_chip(output.parse_sio_errors, "sio-info")}

    def pcie_counters(self) -> dict[str, int]:
        return {"pcie_errors": self._from_block(output.pcie_errors_of, self.generation.pcie_query)}

    def clock(self) -> Clock:
        return self._from_block(output.clock_of, "common")

    def severities(self) -> dict[str, int]:
        return self._of_chip(output.parse_severities, "current-fault-event")
