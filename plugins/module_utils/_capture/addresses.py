"""Stand-ins for addresses. Two that share their first N bits still do, so every subnet keeps its members."""

from __future__ import annotations

import ipaddress
import re
import secrets
import sys

_GROUP = "[0-9a-f]{1,4}"
_GROUPS = f"(?:{_GROUP}(?::{_GROUP})*)?"
_FORMS = {
    # 24.1.0.1 is an address too, so only its label tells a version.
    "version": r"""(?:version\w*["']?[ \t]*[:=]?[ \t]*["']?|npu-smi )[\[\d][\w.,\[\]]*""",
    "hardware": (
        r"(?<![0-9a-z])(?:[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,}|[0-9a-f]{4}(?:[.-][0-9a-f]{4}){2}"
        r"|[0-9a-f]{4}(?::[0-9a-f]{4}){3}(?!:[0-9a-f:]))(?![0-9a-z])|(?<=\b(?:enx|wlx))[0-9a-f]{12}"
    ),
    "eid": r"(?<![0-9a-z])[0-9a-f]{32}(?![0-9a-z])",
    "ipv6": rf"(?<![0-9a-z])(?:{_GROUP}(?::{_GROUP}){{7}}|{_GROUPS}::{_GROUPS})(?![0-9a-z]|:[0-9a-f]|\.\d)(?:/\d+)?",
    "ipv4": r"(?<!\d)(?<!\d\.)(?<!\.so\.)(?<!\bv)\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)(?:/\d+)?",
}
_ANY = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _FORMS.items()), re.IGNORECASE | re.ASCII)
# Without 0, loopback, link-local and multicast, which mean something of their own and name no site.
_FIRST_OCTETS = [octet for octet in range(1, 224) if octet not in (127, 169)]


def is_address(text: str) -> bool:
    match = _ANY.fullmatch(text)
    return bool(match and match.lastgroup != "version")


def _is_mask(number: int, width: int) -> bool:
    return "01" not in f"{number:0{width}b}"


def _masked_like(new: int, old: int, host_bits: int) -> int:
    """Returns the new address, with its host bits cleared if the old one was a network's address."""
    return new >> host_bits << host_bits if host_bits > 0 and old % (1 << host_bits) == 0 else new


class Addresses:
    def __init__(self) -> None:
        self._flips: dict[tuple[int, int, int], int] = {}
        order = secrets.SystemRandom().sample(_FIRST_OCTETS, len(_FIRST_OCTETS))
        self._first_octets = dict(zip(order, order[1:] + order[:1]))

    def replace(self, text: str) -> str:
        return _ANY.sub(self._stand_in, text)

    def route_word(self, word: str, mask: str = "FFFFFFFF") -> str:
        """Returns the stand-in for an address of /proc/net/route, which is a number in the kernel's byte order."""
        address = self._ipv4(int.from_bytes(int(word, 16).to_bytes(4, sys.byteorder), "big"))
        return f"{int.from_bytes(address.to_bytes(4, 'big'), sys.byteorder) & int(mask, 16):08X}"

    def _flipped(self, number: int, width: int, bits: range) -> int:
        """Flips these bits, counted from the left, each by a random choice that depends on the bits before it."""
        result = number
        for bit in bits:
            coin = self._flips.setdefault((width, bit, number >> width - bit), secrets.randbits(1))
            result ^= coin << width - bit - 1
        return result

    def _ipv4(self, number: int) -> int:
        # The last octet stays, or a host could become its subnet's broadcast address.
        first = number >> 24
        if _is_mask(number, 32):
            return number
        if first not in self._first_octets:
            return self._flipped(number, 32, range(8, 24)) if first == 169 and number >> 16 != 0xA9FE else number
        return self._first_octets[first] << 24 | self._flipped(number, 32, range(8, 24)) & 0xFFFFFF

    def _ipv6(self, number: int) -> int:
        if number >> 32 == 0xFFFF:
            return 0xFFFF << 32 | self._ipv4(number & 0xFFFFFFFF)
        if _is_mask(number, 128) or number in (1, 0xFE80 << 112):
            return number
        return self._flipped(number, 128, range(64 if number >> 64 == 0xFE80 << 48 else 8, 128))

    def _stand_in(self, match: re.Match[str]) -> str:
        text, slash, length = match.group().partition("/")
        if match.lastgroup == "version":
            return text
        if match.lastgroup == "eid":
            return f"{self._ipv6(int(text, 16)):032x}"
        if match.lastgroup == "ipv4":
            return self._dotted(text, 32 - int(length or 32)) + slash + length
        if match.lastgroup == "hardware":
            return self._hexadecimal(text)
        try:
            old = int(ipaddress.IPv6Address(text))
        except ValueError:
            return self._hexadecimal(text) + slash + length
        new = ipaddress.IPv6Address(_masked_like(self._ipv6(old), old, 128 - int(length or 128)))
        groups = ":".join(re.findall("....", f"{int(new):032x}"))
        return (groups if len(text) == len(groups) else str(new)) + slash + length

    def _dotted(self, text: str, host_bits: int) -> str:
        octets = text.split(".")
        old = int.from_bytes(bytes(int(octet) % 256 for octet in octets), "big")
        new = _masked_like(self._ipv4(old), old, host_bits).to_bytes(4, "big")
        # An octet that is too large, or has a leading zero, is a typo that the replay should show.
        return ".".join(
            was if int(was) > 255 else ("0" if was != str(int(was)) else "") + str(now) for was, now in zip(octets, new)
        )

    def _hexadecimal(self, text: str) -> str:
        old = re.sub(r"\W", "", text)
        width = 4 * len(old)
        digits = iter(f"{int(old, 16) and self._flipped(int(old, 16), width, range(width)):0{len(old)}x}")
        return re.sub(r"\w", lambda __: next(digits), text)
