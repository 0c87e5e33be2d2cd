"""MindCluster's label accelerator-type, which names the server's product."""

from __future__ import annotations

from .._fleet.host import Host


def accelerator_type(host: Host) -> str | None:
    """Returns the label's value, or None unless every chip gives the same one."""
    chips = host.chips.values()
    known = host.generation.products if host.generation else ()
    products = [product for product in known if len(chips) in product.counts]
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
