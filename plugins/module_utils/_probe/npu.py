"""Assembles the `npufleet_npu` fact."""

from __future__ import annotations

from functools import partial
from typing import Callable

from .._facts.chip_health import Splits
from .._facts.npu import ConfigFile, ContainerPaths, HccnConf, HostRanktable, NpuFacts
from .._hccn import conf
from .._hccn.conf_file import read_conf
from .._hccn.ports import add_ports
from .._host.edits import json_object
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles, UnusableFileError
from .._host.tools import Runner
from .._npu.container_paths import read_container_paths
from .._npu.install import locate, read_versions
from .._npu.inventory import read_inventory
from .._npu.pci import read_passed_through

HOST_RANKTABLE = "/etc/hccl_rootinfo.json"


def probe_npus(runner: Runner, source: str, query_tls: bool, health: bool = False, is_brief: bool = False) -> NpuFacts:
    """Reads the NPUs. `is_brief` asks hccn_tool only for each port's address and link."""
    files, gaps = runner.files, Gaps()
    install = locate(files, gaps)
    runner = runner.with_libraries(install.library_folders)
    inventory = read_inventory(runner, install, source, gaps, health)
    hccn_conf: HccnConf = {
        **_read_config(conf.PATH, lambda: read_conf(files, runner.timeout), gaps),
        "interrupted": files.exists(conf.PENDING_PATH),
    }

    paths: ContainerPaths = {"nodes": [], "mounts": [], "ub_libraries": []}
    if inventory.generation:
        add_ports(
            runner, install, inventory, hccn_conf["text"] or "", query_tls, health and not is_brief, gaps, is_brief
        )
        read_paths = partial(read_container_paths, files, install, inventory.generation, inventory.chips)
        paths = gaps.attempt("install", "the driver's files", read_paths, paths)
    topologies = f"{install.driver}/topo/950/*.json"
    return {
        "generation": inventory.generation_name,
        "source": inventory.source,
        "driver_version": inventory.driver_version,
        **read_versions(files, install, gaps),
        "pci": inventory.pci,
        "passed_through": read_passed_through(files),
        "devices": inventory.chips,
        "hccn_conf": hccn_conf,
        "ranktable": _read_ranktable(files, gaps),
        "topology_files": gaps.attempt("install", topologies, lambda: files.matching(topologies), []),
        "container_paths": paths,
        **_read_splits(files, health),
        **gaps.as_facts(),
    }


def _read_splits(files: HostFiles, health: bool) -> Splits:
    if not health:
        return {}
    from .._npu.vnpus import read_vnpus

    return {"vnpus": read_vnpus(files)}


def _read_ranktable(files: HostFiles, gaps: Gaps) -> HostRanktable:
    ranktable = _read_config(HOST_RANKTABLE, lambda: files.read(HOST_RANKTABLE), gaps)
    try:
        path = json_object(HOST_RANKTABLE, ranktable["text"]).get("topo_file_path")
    except Refusal:
        # The controller says what is wrong with the text.
        path = None
    exists = gaps.attempt("file", path, partial(files.exists, path), None) if isinstance(path, str) else None
    return {**ranktable, "topo_file_exists": exists}


def _read_config(path: str, read: Callable[[], str | None], gaps: Gaps) -> ConfigFile:
    """Reads the file. `defect` says why no program could read it, and an error says why we could not."""
    config: ConfigFile = {"path": path, "present": True, "text": None, "defect": None}
    try:
        config["text"] = read()
        config["present"] = config["text"] is not None
    except UnusableFileError as error:
        config["defect"] = str(error)
    except Refusal as error:
        gaps.error("file", path, error)
    return config
