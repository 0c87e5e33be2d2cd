"""A chip's signs through libdcmi. Runs only in the child process."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress
from ctypes import Structure, byref, c_char, c_int, c_ubyte, c_uint, c_ulonglong, c_ushort, sizeof
from typing import Any

from .._facts.chip_health import Clock, Ecc, Hccs
from .._facts.npu import Chip
from .._host.errors import Gaps, Refusal, UnsupportedError
from .dcmi_abi import Dcmi, DcmiError, text_of, unsigned
from .generations import Generation
from .health import Signs

# An older driver calls a query that it does not know a bad parameter. The others are for guests and containers.
_NOT_OFFERED = (-8001, -8002, -8013)
_MEMORY_TYPES = {"DDR": 0, "HBM": 2}
_MULTI_BIT_RECORDS, _MAX_RECORDS, _RECORD_BYTES = 2, 64, 28
_MAX_EVENTS = 128
_PRESENT_CLOCK, _RATED_CLOCK, _AI_CORE_LOAD = 7, 9, 2
# Command and subcommand of device_info.
_CLOCK_CAUSES, _PCIE_ERRORS, _SIO_ERRORS = (8, 9), (55, 1), (56, 0)
_HCCS_STATUS, _HCCS_LANES, _HCCS_COUNTS_32, _HCCS_COUNTS_64 = (16, 0), (16, 1), (16, 3), (16, 5)
# Of the receiver, the lanes, LCRC and DCRC. The other words are states.
_OLDER_PCIE_ERRORS = (5, 6, 10, 11)
_HCCS_LINKS, _HDLC_UP = range(1, 8), 3
_LANES_BY_MODE = (0, 1, 4, 2)
_CAUSES = {
    0: "idle",
    2: "heat",
    3: "current",
    4: "current",
    5: "power brake",
    8: "supply noise",
    10: "power cap",
    11: "load control",
}
# These count only when most of three samples show them. The driver takes a new one every 100 ms.
_FLEETING, _SAMPLE_SECONDS = {"heat", "power brake", "supply noise"}, 0.11


class Label(Structure):
    _fields_ = tuple((name, c_char * 256) for name in ("product", "model", "maker", "date", "serial"))


class _EccInfo(Structure):
    _fields_ = unsigned("enabled", "single", "double", "single_total", "double_total", "single_pages", "double_pages")


class _RecordType(Structure):
    _fields_ = unsigned("kind", "memory")


class _HccsStatus(Structure):
    _fields_ = unsigned("pcs", "hdlc", "reserved")


class _HccsLanes(Structure):
    _fields_ = (("links", c_uint), ("entries", c_uint * 16), ("reserved", c_uint * 16))


class _SioErrors(Structure):
    _fields_ = (("sent", c_ushort), ("received", c_ushort), ("reserved", c_char * 8))


class _PcieErrors(Structure):
    _fields_ = (*unsigned("sent", "received", "lcrc", "ecrc", "retries"), ("reserved", c_uint * 32))


class _Event(Structure):
    _fields_ = (
        *unsigned("type", "padding", "code"),
        ("place", c_char * 6),
        ("severity", c_ubyte),
        ("rest", c_char * 341),
    )


class DcmiSigns(Signs):
    def __init__(self, dcmi: Dcmi, deadline: float, chip: Chip, generation: Generation, gaps: Gaps) -> None:
        super().__init__(chip, generation, gaps)
        self._dcmi, self._deadline, self._has_cards = dcmi, deadline, generation.has_cards
        self._card = chip["card_id"]
        self._address = (self._card, chip["chip_id"]) if self._has_cards else (self._card,)

    def _get(self, name: str, *arguments: object) -> None:
        # The child is killed soon after, and a slow driver must not cost us the list of chips.
        if time.monotonic() > self._deadline:
            raise UnsupportedError("libdcmi was too slow to tell it within probe_timeout")
        try:
            self._dcmi.get(name, *arguments)
        except DcmiError as error:
            raise (UnsupportedError if error.unsupported or error.code in _NOT_OFFERED else Refusal)(error) from None

    def _fill(self, kind: Any, name: str, *arguments: object) -> Any:
        value = kind()
        self._get(name, *arguments, byref(value))
        return value

    def _info(self, kind: Any, command: tuple[int, int]) -> Any:
        value = kind()
        self._get("device_info", *self._address, *command, byref(value), byref(c_uint(sizeof(value))))
        return value

    def _number(self, name: str, *arguments: object) -> int:
        return int(self._fill(c_int, name, *self._address, *arguments).value)

    def serial(self) -> str | None:
        label = self._fill(Label, "card_elabel_v2" if self._has_cards else "device_elabel_info", self._card)
        serial = text_of(label.serial)
        return serial if serial not in ("", "NA") else None

    def slot(self) -> int | None:
        own = "device_pcie_slot_id" if self.chip["bus_id"] else "device_ub_slot_id"
        slot: int = self._fill(c_int, "card_pcie_slot" if self._has_cards else own, self._card).value
        return slot if slot >= 0 else None

    def ecc(self) -> dict[str, Ecc]:
        return {name: self._memory(_MEMORY_TYPES[name]) for name in self.generation.ecc_memories}

    def _memory(self, memory: int) -> Ecc:
        info, is_full = self._fill(_EccInfo, "device_ecc_info", *self._address, memory), self.generation.isolates_pages
        return {
            "enabled": bool(info.enabled) if is_full else None,
            "corrected": info.single,
            "uncorrected": info.double,
            "uncorrected_total": info.double_total if is_full else None,
            "isolated_pages": info.double_pages if is_full else None,
            "pending_pages": self._pending_pages(memory, info) if is_full else None,
        }

    def _pending_pages(self, memory: int, info: _EccInfo) -> int | None:
        """Counts as npu-smi does: the recorded addresses, less those that are isolated."""
        if not (info.double or info.double_total):
            return 0
        name = "multi_ecc_record_info_v2" if self._has_cards else "multi_ecc_record_info"
        count, records = c_uint(), (c_char * (_MAX_RECORDS * _RECORD_BYTES))()
        try:
            self._get(name, *self._address, _RecordType(_MULTI_BIT_RECORDS, memory), byref(count), records)
        except UnsupportedError:
            return None
        return max(count.value - int(info.double_pages), 0)

    def hccs(self) -> Hccs:
        status = self._info(_HccsStatus, _HCCS_STATUS)
        # Old firmware has the status alone.
        lanes = self.attempt("lanes", self._lanes)
        hccs: Hccs = {"healthy": status.pcs == 0 and status.hdlc == _HDLC_UP, "lanes": lanes}
        if status.hdlc != _HDLC_UP:
            hccs["untrained"] = True
        return hccs

    def _lanes(self) -> dict[str, int]:
        info = self._info(_HccsLanes, _HCCS_LANES)
        # There is one entry for each bit that is set. Without its bit 0, the rest of an entry means nothing.
        entries = zip((link for link in range(16) if info.links >> link & 1), info.entries)
        lanes = {link: _LANES_BY_MODE[entry >> 9 & 3] if entry & 1 else 0 for link, entry in entries}
        return {str(link): lanes[link] for link in _HCCS_LINKS if link in lanes}

    def hccs_counters(self) -> dict[str, int]:
        try:
            counts = self._info(c_ulonglong * 128, _HCCS_COUNTS_64)
        except UnsupportedError:
            counts = self._info(c_uint * 128, _HCCS_COUNTS_32)
        # Sent, received, errors and retries each have 16 entries. The one link of a Duo has the number 0.
        hccs = self.chip.get("hccs")
        links = [int(link) for link in hccs["lanes"] or _HCCS_LINKS] if hccs else [0]
        return {
            "hccs_errors": sum(counts[32 + link] for link in links),
            "hccs_retries": sum(counts[48 + link] for link in links),
        }

    def sio_counters(self) -> dict[str, int]:
        errors = self._info(_SioErrors, _SIO_ERRORS)
        return {"sio_errors": errors.sent + errors.received}

    def pcie_counters(self) -> dict[str, int]:
        if self.generation.older_pcie_call:
            words = self._fill(c_uint * 12, "device_pcie_error_cnt", *self._address)
            return {"pcie_errors": sum(words[place] for place in _OLDER_PCIE_ERRORS)}
        errors = self._info(_PcieErrors, _PCIE_ERRORS)
        return {"pcie_errors": errors.sent + errors.received + errors.lcrc + errors.ecrc}

    def clock(self) -> Clock:
        mhz, rated = (self._number("device_frequency", kind) for kind in (_PRESENT_CLOCK, _RATED_CLOCK))
        clock: Clock = {"mhz": mhz, "rated_mhz": rated, "load_percent": None, "celsius": None, "causes": None}
        with suppress(UnsupportedError):
            load = self._number("device_utilization_rate", _AI_CORE_LOAD)
            # A chip that is split sets a high bit instead.
            clock["load_percent"] = load if 0 <= load <= 100 else None
        with suppress(UnsupportedError):
            clock["celsius"] = self._number("device_temperature")
        if self.generation.clock_causes:
            clock["causes"] = self.attempt("causes", self._lasting_causes)
        return clock

    def _causes(self) -> set[str]:
        bits = self._info(c_ulonglong, _CLOCK_CAUSES).value
        return {cause for bit, cause in _CAUSES.items() if bits >> bit & 1}

    def _lasting_causes(self) -> list[str]:
        first = self._causes()
        seen = Counter(first)
        if first & _FLEETING:
            for __ in range(2):
                time.sleep(_SAMPLE_SECONDS)
                seen.update(self._causes())
        return sorted(cause for cause, times in seen.items() if times > 1 or cause not in _FLEETING)

    def severities(self) -> dict[str, int]:
        count, events = c_int(), (_Event * _MAX_EVENTS)()
        self._get("device_current_fault_event", *self._address, events, _MAX_EVENTS, byref(count))
        return {f"{event.code:04X}": event.severity for event in events[: count.value]}
