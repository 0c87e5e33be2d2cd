"""MindCluster's label accelerator-type, which names the server's product."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from .._fleet.host import Host


class _Product(NamedTuple):
    """None fits any value."""

    label: str
    counts: Container[int]
    boards: Container[int] | None = None
    mainboards: Container[int | None] | None = None
    in_super_pod: bool | None = None


_TO_8, _TO_16, _OVER_8 = range(1, 9), range(1, 17), range(9, 17)
_910A_MODULES = (0x02, 0x21, 0x24, 0x27, 0x28)
_A3_POD_BOARDS = (0xB0, 0xB1, 0xB2, 0x81, 0xD1)
_ATLAS_850 = range(0x21, 0x2C, 2)

# By generation, since ids repeat between them. The first row that fits counts.
_PRODUCTS = {
    "910A": (
        _Product("module", range(5, 9), _910A_MODULES),
        _Product("half", range(1, 5), _910A_MODULES),
        _Product("card", _TO_8, (0x01, 0x03, 0x06)),
    ),
    # The vendor's device plugin labels the inference cards, 0x28 and 0x29, itself.
    "A2": (
        _Product("module-910b-8", _TO_8, (*range(0x30, 0x35), *range(0x37, 0x3F), *range(0x40, 0x44), 0x54)),
        _Product("module-910b-16", _TO_16, range(0x50, 0x55)),
        _Product("card-910b-2", _TO_8, range(0x10, 0x14)),
    ),
    "A3": (
        _Product("module-a3-16", _TO_16, (0xB3, 0xB4, 0x83, 0xD3)),
        # Several products share the other boards. The mainboard tells them apart, even after a chip is lost.
        _Product("module-a3-16", _TO_16, mainboards=(0x14, 0x15)),
        _Product("module-a3-16-super-pod", _TO_16, mainboards=(0x18, 0x19)),
        _Product("module-a3-8-super-pod", _TO_8, mainboards=(0x1C, 0x1D)),
        _Product("module-a3-16-super-pod", _OVER_8, _A3_POD_BOARDS),
        _Product("module-a3-8-super-pod", (8,), _A3_POD_BOARDS),
    ),
    # MindCluster has no value for cards that are linked in pairs, or for the other servers.
    "A5": (
        _Product("350-Atlas-8", _TO_8, mainboards=(0x68,)),
        _Product("350-Atlas-16", _OVER_8, mainboards=(0x68,)),
        _Product("350-Atlas-4p-8", _TO_8, mainboards=(0x6C,)),
        _Product("350-Atlas-4p-16", _OVER_8, mainboards=(0x6C,)),
        _Product("850-SuperPod-Atlas-8", _TO_8, mainboards=_ATLAS_850, in_super_pod=True),
        _Product("850-Atlas-8p-8", _TO_8, mainboards=_ATLAS_850, in_super_pod=False),
        _Product("950-SuperPod-Atlas-8", _TO_8, mainboards=(0x03, 0x05, 0x07)),
    ),
}


def accelerator_type(host: Host) -> str | None:
    """None unless every chip gives the same answer."""
    chips = host.chips.values()
    products = [product for product in _PRODUCTS.get(host.npu["generation"], ()) if len(chips) in product.counts]
    # A server that knows no super pod does not support the query, which is no error.
    without_pod = None if any("super_pod" in error for error in host.errors("chip")) else False
    found = set()
    for chip in chips:
        in_pod = chip["super_pod"]["member"] if chip["super_pod"] else without_pod
        fitting = (
            product.label
            for product in products
            if (product.boards is None or chip["board_id"] in product.boards)
            and (product.mainboards is None or chip["mainboard_id"] in product.mainboards)
            and product.in_super_pod in (None, in_pod)
        )
        found.add(next(fitting, None))
    return found.pop() if len(found) == 1 else None
