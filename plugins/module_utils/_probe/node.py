"""Assembles all facts of a host, for each module that takes the options of `node_facts`."""

from __future__ import annotations

from .._facts.host import NodeFacts
from .._facts.typed import Untyped
from .._host.tools import Runner
from .._rdma.probe import probe_rdma
from .host import probe_host
from .npu import probe_npus

NODE_OPTIONS = {
    "paths": {"type": "list", "elements": "str", "default": []},
    "tent_file": {"type": "str"},
    "ucx_prefix": {"type": "str"},
    "as_text": {"type": "bool", "default": False},
}


def probe_node(runner: Runner, params: Untyped) -> NodeFacts:
    npu = probe_npus(runner, params["source"], params["query_tls"], params["health"])
    rdma = probe_rdma(runner.files, params["health"])
    host = probe_host(runner, npu, rdma, params["paths"], params["tent_file"], params["ucx_prefix"], params["health"])
    return {"npufleet_npu": npu, "npufleet_rdma": rdma, "npufleet_host": host}
