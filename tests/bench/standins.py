"""What the stand-ins cost, apart from the product."""

from .running import measure


def replay(fleet):
    """Launches again, from a shell, every tool that the hosts have logged. Returns the cost and their number."""
    lines = [f"{host.root}/usr/bin/{line}" for host in fleet for line in host.launches()]
    (fleet.folder / "replay.sh").write_text("\n".join([*lines, "exit 0\n"]))
    cost, output = measure(fleet.folder, "sh", "replay.sh")
    assert sum(len(host.launches()) for host in fleet) == len(lines), output[-2000:]
    return cost, len(lines)
