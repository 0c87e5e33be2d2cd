"""What a fault code means. The driver builds most codes from a unit, a sensor and that sensor's state."""

from __future__ import annotations

# Where the parts of a code do not say enough.
_WHOLE_CODES = {
    0x40F84E00: "the chip has stopped answering the host",
    0x80818C00: "the chip is suspected of wrong results",
    0x80818C05: "a self-test finds a high risk of wrong results",
    0x80818C06: "a self-test finds a low risk of wrong results",
    0x80DE1801: "uncorrectable error in DDR",
    0x80DE1803: "scrubbing has found an uncorrectable error in DDR",
    0x80DF8400: "a job has met an uncorrectable error in DDR",
    0x80DF8402: "64 pages of DDR are isolated",
    0x80E01801: "uncorrectable error in HBM that is in use",
    0x80E01809: "scrubbing has found an uncorrectable error in HBM",
    0x80E0020B: "the HBM is dangerously hot",
    0x80E18400: "a job has met an uncorrectable error in HBM",
    0x80E18401: "16 or more rows of HBM are isolated",
    0x80E18402: "64 rows of HBM are isolated",
    0x80E18404: "a storm of uncorrectable errors in HBM",
    0x80E20207: "the chip is too hot",
    0x80E21007: "the main supply carries too much current",
    0x80E39200: "a temperature sensor has failed",
    0x80E3A201: "the voltage control has failed",
    0x80E3A202: "the clock control has failed",
    0x80E3A203: "the current sensor cannot be read",
    0x8C2FA001: "the chip's own system is short of memory",
    0x8C2FA009: "the chip has finished starting",
    0x8F180A00: "a UB link cannot be set up",
}
_UNITS = {
    "the CPU cores": (0x50, 0x51, 0x52),
    "the link between the dies": (0x5A, 0x5B),
    "PCIe": (0x41, 0x5C, 0xCB, 0xE3),
    "the network engine": (0x5D, 0x5E, 0xCA, 0xE4),
    "the network port": (0x83,),
    "the task scheduler": (0x63, 0x7B, 0x7D, 0x97, 0x99, 0x9A, 0x9C),
    "the AI cores": (0x64, 0x9D, 0x9E, 0x9F),
    "the vector cores": (0x65, 0xA0, 0xA1, 0xA2),
    "the L2 buffer": (0x66,),
    "the DMA engine": (0x67,),
    "the media engines": (*range(0x68, 0x6F), 0xA3, 0xA4, 0xA6),
    "DDR": (0x6F, 0x78),
    "HBM": (0x70, 0x79),
    "the power manager": (0x71,),
    "the security module": (0x72, 0x73),
    "HCCS": (0x42, 0xCD, 0xD1, 0xD5, 0xD6),
    "UB": (0xD7, 0xD8, 0xDA, 0xDB),
    "the collective engine": (0xD9,),
    "a service on the chip": (0x7C, *range(0x600, 0x627)),
    "the board": (0x78C,),
}
_UNIT_OF = {number: unit for unit, numbers in _UNITS.items() for number in numbers}
_RAS_SENSOR, _LINK_SENSOR = 0xC0, 0xC3
_SENSORS = {
    0x01: "temperature alarm",
    0x02: "voltage alarm",
    0x07: "processor or clock fault",
    0x09: "power fault",
    0x0C: "memory error",
    0x26: "bus error",
    0x27: "lost heartbeat",
    0xC2: "memory error",
    0xC6: "stuck resource",
}
_STATES = {
    (_LINK_SENSOR, 3): "link down",
    (_LINK_SENSOR, 5): "lost lanes",
    **{
        (_RAS_SENSOR, state): words
        for state, words in enumerate(
            (
                *("hardware error", "error that cannot be repaired", "bad input", "wrong configuration"),
                *("wrong configuration", "parity error", "many corrected errors", "uncorrected single-bit error"),
                *("multi-bit error", "bus error", "timeout"),
            )
        )
    },
}
# Set in the codes of the chip's black box, which are built in another way.
_BLACK_BOX_BITS = 0x30000000


def meaning_of(code: int) -> str:
    if code in _WHOLE_CODES:
        return _WHOLE_CODES[code]
    if code & _BLACK_BOX_BITS or not code >> 30:
        return "exception in the chip's firmware"
    unit, sensor, state = code >> 17 & 0x7FF, code >> 9 & 0xFF, code & 0x1FF
    event = _STATES.get((sensor, state)) or _SENSORS.get(sensor, "fault")
    return f"{event} in {_UNIT_OF.get(unit, 'the chip')}"
