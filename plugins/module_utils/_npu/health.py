"""Which signs of failing hardware a chip is asked for. DCMI and npu-smi answer through the same methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Callable, TypeVar

from .._facts.chip_health import Clock, Ecc, Hccs
from .._facts.npu import Chip
from .._host.errors import Gaps, Refusal, UnsupportedError
from .chips import chip_label
from .generations import Generation

Value = TypeVar("Value")


class Signs(ABC):
    """Reads the signs of one chip. Each reading may raise Refusal."""

    def __init__(self, chip: Chip, generation: Generation, gaps: Gaps) -> None:
        self.chip, self.generation, self._gaps = chip, generation, gaps

    @abstractmethod
    def serial(self) -> str | None: ...

    @abstractmethod
    def slot(self) -> int | None: ...

    @abstractmethod
    def ecc(self) -> dict[str, Ecc]: ...

    @abstractmethod
    def hccs(self) -> Hccs: ...

    @abstractmethod
    def clock(self) -> Clock: ...

    @abstractmethod
    def severities(self) -> dict[str, int]: ...

    @abstractmethod
    def hccs_counters(self) -> dict[str, int]: ...

    @abstractmethod
    def sio_counters(self) -> dict[str, int]: ...

    @abstractmethod
    def pcie_counters(self) -> dict[str, int]: ...

    def attempt(self, name: str, read: Callable[[], Value], is_detail: bool = False) -> Value | None:
        """Returns the reading, or notes a gap. A detail only adds words to a finding, so its failure is no error."""
        try:
            return read()
        except Refusal as error:
            is_skipped = is_detail or isinstance(error, UnsupportedError)
            (self._gaps.skip if is_skipped else self._gaps.error)("chip", f"{chip_label(self.chip)} {name}", error)
            return None

    def add_to_chip(self) -> None:
        chip, generation = self.chip, self.generation
        chip["serial"] = self.attempt("serial", self.serial, is_detail=True)
        chip["slot"] = self.attempt("slot", self.slot, is_detail=True)
        chip["ecc"] = self.attempt("ecc", self.ecc)
        chip["clock"] = self.attempt("clock", self.clock)
        has_hccs = generation.has_hccs(chip["board_id"])
        if has_hccs:
            chip["hccs"] = self.attempt("hccs", self.hccs)
        if generation.fault_severities and chip["error_codes"]:
            chip["severities"] = self.attempt("severities", self.severities, is_detail=True)

        chip["counters"] = counters = _memory_counters(chip["ecc"] or {})
        for name, is_there, read in (
            ("hccs_counters", chip.get("hccs") or chip["board_id"] in generation.duo_boards, self.hccs_counters),
            ("sio_counters", generation.sio, self.sio_counters),
            ("pcie_counters", chip["bus_id"] and chip["mainboard_id"] in generation.pcie_counters, self.pcie_counters),
        ):
            if is_there:
                counters.update(self.attempt(name, read) or {})


def _memory_counters(memories: dict[str, Ecc]) -> dict[str, int]:
    """Returns the memory counters that outlast a boot."""
    counters = {}
    for name, ecc in memories.items():
        if ecc["uncorrected_total"] is not None and ecc["isolated_pages"] is not None:
            counters[f"{name.lower()}_uncorrected"] = ecc["uncorrected_total"]
            counters[f"{name.lower()}_isolated_pages"] = ecc["isolated_pages"] + (ecc["pending_pages"] or 0)
    return counters
