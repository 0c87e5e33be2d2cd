"""The tools of a burn-in, and the faults that only load shows. A share is the part of its speed that is left."""

from .software import _launcher

_HOME = "/usr/local/Ascend"
_TOOLS = {
    "ib_write_bw": "/usr/bin/ib_write_bw",
    "ascend-dmi": f"{_HOME}/toolbox/latest/Ascend-DMI/bin/ascend-dmi",
    "mpirun": "/usr/local/mpich/bin/mpirun",
}


def load_tools(host, names):
    """Installs the named ones of ib_write_bw, ascend-dmi and mpirun, or with True all. mpirun brings hccl_test."""
    for name in _TOOLS if names is True else names:
        (host.hardware / f"{name}.sh").touch()
        host.write(_TOOLS[name], _launcher(host.hardware, name), 0o755)
        if name == "mpirun":
            host.write(f"{_HOME}/ascend-toolkit/latest/tools/hccl_test/bin/all_reduce_test", "", 0o755)
        if name != "ib_write_bw":
            host.write(f"{_HOME}/ascend-toolkit/set_env.sh", f"export ASCEND_HOME_PATH={_HOME}/ascend-toolkit/latest\n")
            host.write(f"{_HOME}/toolbox/set_env.sh", f"export ASCEND_TOOLBOX_HOME={_HOME}/toolbox/latest\n")


def slow_port(host, change):
    """A physical id, for a port at half its rate, or the id and its share."""
    physical_id, share = (change, 0.5) if isinstance(change, int) else change
    with host.changing_chip(physical_id) as chip:
        chip["port"]["share"] = share


def slow_hca(host, shares):
    """By name."""
    with host.changing() as state:
        state["hca_shares"] = shares


def slow_chip(host, change):
    """A physical id, and its shares by fp16, d2d, h2d or d2h."""
    physical_id, shares = change
    with host.changing_chip(physical_id) as chip:
        chip["load_shares"] = shares


def wrong_sums(host, physical_id):
    with host.changing_chip(physical_id) as chip:
        chip["sums_wrongly"] = True


def loaded_signs(host, change):
    """A physical id, and what differs in its signs while ascend-dmi next loads it."""
    with host.changing_chip(change[0]) as chip:
        chip["loaded_signs"] = change[1]


LOAD_FAULTS = (load_tools, slow_port, slow_hca, slow_chip, wrong_sums, loaded_signs)
