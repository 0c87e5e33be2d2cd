"""Where the load tools are, and how each is called."""

from __future__ import annotations

import os
import posixpath
import re
from typing import NamedTuple

from .._hccn.tool import HccnTool
from .._host.errors import Gaps, Refusal
from .._host.tools import Runner, name_and_file
from .._npu.install import DEFAULT_PATH, locate
from .job import ALL_REDUCE, CHIPS, HCAS, HCCL, PORTS, ChipTest, Endpoint, PairTest

_MIB = 1024 * 1024
_HOST_LINK = ("-s", 128 * _MIB, "--et", 100)
_DMI_TESTS = {
    "compute": ("-f", "-t", "fp16"),
    "memory": ("--bw", "-t", "d2d"),
    "to_chip": ("--bw", "-t", "h2d", *_HOST_LINK),
    "to_host": ("--bw", "-t", "d2h", *_HOST_LINK),
}
DMI_TESTS = tuple(_DMI_TESTS)
_TOOLKITS = ("cann", "ascend-toolkit/latest")
_MPIRUNS = ("/usr/local/mpich/bin/mpirun", "/usr/local/openmpi/bin/mpirun", "/usr/local/bin/mpirun", "/usr/bin/mpirun")
# Only a shell can read the vendor's set_env.sh. Paths and arguments reach it as arguments, and never as code.
_WITH_SCRIPTS = 'load() { . "$script"; }; while [ "$1" != -- ]; do script=$1; load; shift; done; shift; exec -a "$@"'


class Command(NamedTuple):
    # As a person would type it.
    shown: str
    file: str
    argv: list[str]
    environment: dict[str, str]
    cpus: set[int]


class Programs:
    def __init__(self, runner: Runner) -> None:
        self._files = runner.files
        self.install = locate(runner.files, Gaps())
        self.runner = runner.with_libraries(self.install.library_folders)
        self._homes = list(dict.fromkeys((self.install.path, DEFAULT_PATH)))

    def _find(self, *paths: str) -> str:
        found = self._files.program(*paths)
        if found is None:
            raise Refusal(f"{posixpath.basename(paths[0])} is not installed: there is no {paths[0]}")
        return found

    def _in_homes(self, *paths: str) -> list[str]:
        return [f"{home}/{path}" for home in self._homes for path in paths]

    def needed(self, test: str) -> list[str]:
        if test == PORTS:
            return [self._find(*self.install.hccn_tool_paths)]
        if test == HCAS:
            return [self._find("/usr/bin/ib_write_bw", "/usr/local/bin/ib_write_bw")]
        if test == CHIPS:
            return [self._find(*self._in_homes("toolbox/latest/Ascend-DMI/bin/ascend-dmi"))]
        built = self._find(*self._in_homes(*(f"{kit}/tools/hccl_test/bin/all_reduce_test" for kit in _TOOLKITS)))
        return [self._find(*_MPIRUNS), built]

    def _command(self, program: str, arguments: list[object], *libraries: str) -> Command:
        words = [str(argument) for argument in arguments]
        folders = [*map(self._files.local, (*self.install.library_folders, *libraries))]
        search = ":".join(filter(None, [*folders, os.environ.get("LD_LIBRARY_PATH")]))
        environment = dict(os.environ, LC_ALL="C", LD_LIBRARY_PATH=search)
        name, file = name_and_file(self._files, program)
        return Command(" ".join([posixpath.basename(program), *words]), file, [name, *words], environment, set())

    def reset(self, port: Endpoint) -> None:
        """Ends every test on the device, where they outlive the tool that has started them."""
        HccnTool(self.runner, self.install).change("-i", port["device"], "-roce_test", "reset")

    def traffic(self, pair: PairTest, sends: bool, seconds: int) -> Command:
        own, receiver = pair["own"], pair["partner" if sends else "own"]
        (program,) = self.needed(own["test"])
        shared: list[object] = ["-s", _MIB, "-D", seconds, "-p", receiver["tcp_port"]]
        if own["test"] == PORTS:
            family = ["-inet6"] if ":" in own["address"] else []
            words: list[object] = [
                "-i",
                own["device"],
                "-roce_test",
                *family,
                "ib_send_bw",
                *shared,
                "-tclass",
                own["traffic_class"],
            ]
            # Unverified: no real A3 has shown that its second die has hns_1.
            words += ["-d", f"hns_{own['number']}"] if own["number"] else []
            words += ["address", receiver["address"]] if sends else []
            return self._command(program, [*words, "-tcp"])
        # Several queue pairs fill a fast port, and reach each member of a bond.
        words = ["-d", own["device"], "-i", own["number"], *shared, "-q", 4, "-F", "--report_gbits"]
        words += [] if own["gid"] is None else ["-x", own["gid"]]
        words += [] if own["traffic_class"] is None else [f"--tclass={own['traffic_class']}"]
        command = self._command(program, [*words, receiver["address"]] if sends else words)
        return command._replace(cpus=self._cpus(own["numa_node"]))

    def _cpus(self, node: int | None) -> set[int]:
        text = self._files.read(f"/sys/devices/system/node/node{node}/cpulist") or ""
        spans = re.findall(r"([0-9]+)(?:-([0-9]+))?", text)
        return {cpu for cpu in os.sched_getaffinity(0) if any(int(a) <= cpu <= int(b or a) for a, b in spans)}

    def chip_load(self, test: ChipTest) -> Command:
        ids = test["logic_ids"]
        if test["test"] == ALL_REDUCE:
            mpirun, built = self.needed(HCCL)
            sizes = ("-b", "8K", "-e", "512M", "-f", 4, "-d", "fp32", "-o", "sum")
            libraries = posixpath.normpath(f"{mpirun}/../../lib")
            command = self._command(
                mpirun, ["-n", len(ids), self._files.local(built), *sizes, "-p", len(ids)], libraries
            )
            command.environment.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        else:
            command = self._command(self.needed(CHIPS)[0], [*_DMI_TESTS[test["test"]], "-d", ids[0], "-q"])
        choices = (self._in_homes("cann/set_env.sh", "ascend-toolkit/set_env.sh"), self._in_homes("toolbox/set_env.sh"))
        found = (next(filter(self._files.exists, paths), None) for paths in choices)
        scripts = [self._files.local(path) for path in found if path]
        call = [command.argv[0], command.file, *command.argv[1:]]
        return command._replace(file="bash", argv=["bash", "-c", _WITH_SCRIPTS, "bash", *scripts, "--", *call])
