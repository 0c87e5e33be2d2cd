"""The two C interfaces of libdcmi behind one set of methods. Runs only in the child process."""

from __future__ import annotations

import ctypes
from ctypes import Structure, byref, c_char, c_int, c_uint, c_ulonglong
from typing import Any, Tuple

Address = Tuple[int, ...]

UNSUPPORTED = -8255
NO_SYMBOL = -99998
_MEANINGS = {
    -8002: "permission denied",
    -8005: "internal error",
    -8006: "timeout",
    -8007: "bad id",
    -8008: "no such device",
    -8009: "ioctl failed",
    -8012: "not ready",
    -8015: "resetting",
    -8017: "upgrading",
    -8020: "the device is used by another container",
    UNSUPPORTED: "unsupported",
    NO_SYMBOL: "not in this library",
}
_MAX_DEVICES = 64
_MAX_ERROR_CODES = 128
# The call takes no capacity: the manual says 32 entries, the library writes up to 64.
_MAX_PROCESSES = 1024
_CHIP_INFO_COMMAND, _SUPER_POD_SUBCOMMAND = 12, 1
_NPU_UNIT = 0


class DcmiError(Exception):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"{function} returned {code} ({_MEANINGS.get(code, 'failed')})")
        self.code, self.unsupported = code, code in (UNSUPPORTED, NO_SYMBOL)


def unsigned(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint) for name in names]


class ChipInfo(Structure):
    _fields_ = (
        ("type", c_char * 32),
        ("name", c_char * 32),
        ("version", c_char * 32),
        ("aicore_count", c_uint),
        ("npu_name", c_char * 32),
    )


class BoardInfo(Structure):
    _fields_ = unsigned("board_id", "pcb_id", "bom_id", "slot_id")


class PcieInfo(Structure):
    _fields_ = (
        *unsigned("vendor", "subvendor", "device", "subdevice"),
        ("domain", c_int),
        *unsigned("bus", "slot", "function"),
        ("reserved", c_char * 32),
    )


class HbmInfo(Structure):
    _fields_ = (("size", c_ulonglong), ("frequency", c_uint), ("used", c_ulonglong), ("reserved", c_char * 8))


class DdrInfo(Structure):
    _fields_ = (("size", c_ulonglong), ("available", c_ulonglong), ("reserved", c_char * 96))


class SuperPodInfo(Structure):
    _fields_ = (*unsigned("sdid", "size", "id", "server_index", "chassis_id", "type"), ("reserved", c_uint * 6))


class ProcessInfo(Structure):
    _fields_ = (("pid", c_int), ("bytes", c_ulonglong))


def text_of(raw: bytes) -> str:
    return raw.decode("utf-8", "replace").strip()


class Dcmi:
    """Version 1: a chip is addressed by (card, chip)."""

    init_function = "dcmi_init"
    prefix = "dcmi_get_"
    chip_info_functions: tuple[str, ...] = ("device_chip_info_v2", "device_chip_info")
    error_codes_function = "device_errorcode_v2"
    pcie_function = "device_pcie_info_v2"
    processes_function = "device_resource_info"

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._call(self.init_function)

    def _call(self, function: str, *arguments: object) -> None:
        code = getattr(self._library, function)(*arguments) if hasattr(self._library, function) else NO_SYMBOL
        if code:
            raise DcmiError(function, code)

    def get(self, name: str, *arguments: object) -> None:
        self._call(self.prefix + name, *arguments)

    def fill(self, name: str, address: Address, kind: Any = c_uint) -> Any:
        value = kind()
        self.get(name, *address, byref(value))
        return value

    def text(self, name: str, *arguments: object) -> str:
        buffer = ctypes.create_string_buffer(256)
        self.get(name, *arguments, buffer, len(buffer) - 1)
        return text_of(buffer.value)

    def cards(self) -> list[int]:
        count, cards = c_int(), (c_int * _MAX_DEVICES)()
        self.get("card_list", byref(count), cards, _MAX_DEVICES)
        return list(cards[: count.value])

    def addresses(self, card: int) -> list[Address]:
        return [(card, chip) for chip in range(min(self.fill("device_num_in_card", (card,)).value, _MAX_DEVICES))]

    def is_npu(self, address: Address) -> bool:
        try:
            return bool(self.fill("device_type", address).value == _NPU_UNIT)
        except DcmiError:
            # A chip too sick to give its type must still be listed; its other errors tell the story.
            return True

    def logic_id(self, address: Address) -> int:
        logic_id = c_int()
        self.get("device_logic_id", byref(logic_id), *address)
        return logic_id.value

    def physical_id(self, address: Address) -> int:
        return int(self.fill("device_phyid_from_logicid", (self.logic_id(address),)).value)

    def chip_info(self, address: Address) -> Any:
        *newer, oldest = self.chip_info_functions
        for name in newer:
            try:
                return self.fill(name, address, ChipInfo)
            except DcmiError as error:
                if not error.unsupported:
                    raise
        return self.fill(oldest, address, ChipInfo)

    def error_codes(self, address: Address) -> list[int]:
        count, codes = c_int(), (c_uint * _MAX_ERROR_CODES)()
        self.get(self.error_codes_function, *address, byref(count), codes, _MAX_ERROR_CODES)
        return list(codes[: count.value])

    def pids(self, address: Address) -> list[int]:
        count, processes = c_int(), (ProcessInfo * _MAX_PROCESSES)()
        self.get(self.processes_function, *address, processes, byref(count))
        return sorted({process.pid for process in processes[: count.value]})

    def memory(self, address: Address) -> tuple[int, int]:
        """Returns the total and the used MiB of the HBM, or of the DDR on a chip without HBM."""
        try:
            hbm = self.fill("device_hbm_info", address, HbmInfo)
            if hbm.size:
                return hbm.size, hbm.used
        except DcmiError as error:
            if not error.unsupported:
                raise
        ddr = self.fill("device_memory_info_v3", address, DdrInfo)
        return ddr.size, ddr.size - ddr.available

    def super_pod(self, address: Address) -> dict[str, int]:
        info, size = SuperPodInfo(), c_uint(ctypes.sizeof(SuperPodInfo))
        self.get("device_info", *address, _CHIP_INFO_COMMAND, _SUPER_POD_SUBCOMMAND, byref(info), byref(size))
        return {name: getattr(info, name) for name in ("sdid", "size", "id", "server_index", "chassis_id", "type")}


class DcmiV2(Dcmi):
    """Version 2: a flat list of logic ids."""

    init_function = "dcmiv2_init"
    prefix = "dcmiv2_get_"
    chip_info_functions = ("device_chip_info",)
    error_codes_function = "device_error_code_list"
    pcie_function = "device_pcie_info"
    processes_function = "device_proc_mem_info"

    def cards(self) -> list[int]:
        count, devices = c_int(), (c_int * _MAX_DEVICES)()
        self.get("device_list", devices, byref(count), _MAX_DEVICES)
        return list(devices[: count.value])

    def addresses(self, card: int) -> list[Address]:
        return [(card,)]

    def logic_id(self, address: Address) -> int:
        return address[0]

    def physical_id(self, address: Address) -> int:
        return int(self.fill("chip_phy_id_by_dev_id", address).value)
