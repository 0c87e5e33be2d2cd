"""Each fault, and whether the logs that remain decide it. They do if they show one of these:

- a line that only a cause writes, or torchrun's report of a signal that the launcher did not send;
- the heartbeat calling one rank, or all of one host, lost, where the logs or the host's absence say whose it is;
- the heartbeat calling a rank stuck while another times out, or every rank but one timing out;
- a whole group timing out, in which one rank differs from two or more, or is late by clocks that can be aligned;
- retries that ran out between one living port and two others, or between pairs of hosts with no common end;
- both ends of a link that never came about, or the root's list of ranks beside the logs of the one that is missing.

Only the lines that the vendor's manual and sources explain count. No rule here comes from the product's answers.
"""

from . import messages
from .attempt import ABORTED, KILLED, SEGFAULT, Beat
from .job import CONSOLE, DEBUG, DEVICE, KERNEL, RUN, WORLD
from .messages import CONNECT_TIMEOUT, LOST, STUCK
from .truth import CONFIGURATION, HARDWARE, JOB, NETWORK, UNKNOWN, Truth

# Each name's function, and the traits that the job must have.
FAULTS = {}
_HCCL = {"library": "HCCL"}
_AT_INIT = {**_HCCL, "spares_first_host": True}
_BY_FILE = {**_HCCL, "has_ranktable": True, "in_containers": False}


def _fault(name, *arguments, **needs):
    def register(inject):
        FAULTS[name] = (lambda attempt: inject(attempt, *arguments)), needs
        return inject

    return register


def _host_ranks(a):
    return a.job.ranks_of(a.job.host_of(a.origin))


def _others(a):
    return [rank for rank in range(a.job.size) if rank != a.origin]


def _shows_kernel(a):
    """A kernel line has no tie to a container's process but its time, which needs one zone and a failure."""
    job, host = a.job, a.job.host_of(a.origin)
    is_in_step = job.ahead(host) == job.ahead(host, KERNEL)
    is_tied = not job.in_containers or (is_in_step and a.shows_any_failure())
    return a.shows(a.origin, KERNEL) and a.shows_rank(a.origin) and is_tied


def _die(a, lines, code=1, ranks=None):
    """Peers that were sending to the dead rank get no answer. Returns whether its end shows without its own lines."""
    job, dead = a.job, ranks or [a.origin]
    a.block(absent=dead)
    for rank in dead:
        a.fail(rank, a.stall, lines, code)
    for peer in job.far_peers(a.origin):
        if a.random.random() < 0.4:
            a.exhaust_retries(peer, a.origin, a.stall + 3)
        elif job.library == "NCCL" and code and a.random.random() < 0.4:
            text = f"socketProgress: Connection closed by remote peer {a[a.origin].hostname}<50114>"
            a.fail(
                peer, a.stall + 4, lambda p, at, text=text: messages.nccl_aborts(p, at, text, "socket.cc:49"), ABORTED
            )
    a.settle()
    if code in (KILLED, SEGFAULT) and job.launcher == "torchrun" and a.shows(a.origin, CONSOLE):
        return True
    is_alone = {beat.rank for beat in a.beats if beat.status == LOST} == set(dead)
    return is_alone and a.shows_beat(a.origin, LOST) and a.shows_device(a.origin)


def _death(a, kind, lines, streams, code=1, **more):
    """`streams` are the logs that tell why the rank died."""
    is_seen = _die(a, lines, code)
    is_told = any(_shows_kernel(a) if stream == KERNEL else a.shows(a.origin, stream) for stream in streams)
    return Truth([a.origin], kind, is_told or is_seen, () if is_told else (UNKNOWN, JOB), **more)


@_fault("HBM ECC error", **_HCCL)
def _hbm(a):
    def lines(p, at):
        text = f"HBM MULTI BIT ECC, Uncorrectable ECC, device_id={p.logic}, event_id=0x80e01801, time us=771204."
        yield p.plog(at, "RUNTIME", "runtime.cc:5402", f"ProcHBMRas:{text}")
        yield p.returned(at, 507054, "hbm Multi-bit ECC error")
        yield from p.acl_fails(at, 507054, p.coded(at, "EL9999", "", text))

    def reader(p, at):
        return [p.returned(at, 507057, "suspect remote error"), *p.acl_fails(at, 507057)]

    # A neighbour that reads the bad memory may be the first to say anything.
    for peer in a.job.near_peers(a.origin)[: a.random.randrange(2)]:
        a.fail(peer, a.stall + a.random.uniform(-0.2, 0.2), reader)
    return _death(a, HARDWARE, lines, (DEBUG, CONSOLE))


@_fault("PCIe error", True, **_HCCL)
@_fault("device lost", False, **_HCCL)
def _device_lost(a, is_bus):
    def lines(p, at):
        if is_bus:
            error = "PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Requester ID)"
            yield p.kernel(at - 20, f"devdrv_device_driver 0000:{p.bus}:00.0: AER: {error}")
        counts = f"device_id={p.physical}; old_count=8812; current_count=8812; lost_count=3; total_lost_count=3"
        yield p.kernel(at - 2, f"[ascend] [ERROR] [drv_soft_fault] <kworker/3:1H:911> Heartbeat lost! ({counts}).")
        yield p.plog(at, "RUNTIME", "stream.cc:2011", f"Synchronize:Device[{p.logic}] lost heartbeat.")
        yield p.returned(at, 507010, "lost heartbeat")
        yield from p.acl_fails(at, 507010)

    return _death(a, HARDWARE, lines, (DEBUG, CONSOLE, KERNEL))


@_fault("AI Core error", **_HCCL)
def _ai_core(a):
    def lines(p, at):
        yield p.task_failed(at, "0x1(task exception)")
        yield from messages.core_error(p, at, "GatherV2_high_precision_9001", "exception")
        yield p.returned(at, 507035, "vector core exception")
        yield from p.acl_fails(at, 507035)

    return _death(a, JOB, lines, (DEBUG, CONSOLE))


def _no_device_memory(p, at):
    chip = "NPU" if p.job.library == "HCCL" else "CUDA"
    error = f"{chip} out of memory. Tried to allocate 3.50 GiB ({chip} {p.logic}; 60.96 GiB total capacity)"
    if chip == "NPU":
        yield p.returned(at, 207001, "driver error:out of memory")
    yield from p.raises(at, f"{'RuntimeError' if p.job.year == 2024 else 'torch.OutOfMemoryError'}: {error}")


@_fault("device out of memory")
def _device_memory(a):
    return _death(a, JOB, _no_device_memory, (DEBUG, CONSOLE))


@_fault("host out of memory")
def _host_memory(a):
    def lines(p, at):
        return messages.out_of_memory_kill(p, at, p.kernel_pid, "python3")

    return _death(a, JOB, lines, (KERNEL,), KILLED, is_host=True)


@_fault("Python exception")
def _exception(a):
    error = a.random.choice(
        (
            "KeyError: 'labels'",
            "FileNotFoundError: [Errno 2] No such file or directory: '/data/part-0412.bin'",
            "RuntimeError: shape '[4, 2048, 64]' is invalid for input of size 523264",
            "AssertionError",
            "loader.BadSample: the sample has no tokens",
        )
    )
    return _death(a, JOB, lambda p, at: p.raises(at, error), (CONSOLE,))


@_fault("segfault")
def _segfault(a):
    def lines(p, at):
        return [
            p.kernel(at, f"python3[{p.kernel_pid}]: segfault at 8 ip 00007f31c2a1 sp 00007ffd11a0 error 4 in ops.so")
        ]

    return _death(a, JOB, lines, (CONSOLE,) if a.job.launcher == "torchrun" else (), SEGFAULT)


@_fault("kill -9")
def _kill(a):
    return _death(a, JOB, lambda _p, _at: (), (), KILLED)


@_fault("host loses power", ends_at_once=False, has_later_attempt=False)
def _power(a):
    job, host = a.job, a.job.host_of(a.origin)
    if a.random.random() < 0.6:
        job.losses[host] = "host"
    is_seen = _die(a, lambda _p, _at: (), None, _host_ranks(a))
    is_only_absent = [it for it, loss in job.losses.items() if loss == "host"] == [host]
    is_decided = is_seen or (job.is_asked and is_only_absent and a.shows_beat(a.origin, LOST))
    return Truth(_host_ranks(a), HARDWARE, is_decided, (UNKNOWN,), is_host=True)


def _stick(a, until):
    at = a.stall + a.random.uniform(612, 1224)
    a.beats += [Beat(at, STUCK, a.origin, a.origin)] if at < until else []


@_fault("stuck rank")
def _stuck(a):
    a.block(absent=[a.origin])
    _stick(a, a.stall + a.job.timeout)
    a.settle()
    waited = [a.shows_failure(rank) for rank in _others(a)]
    is_silent = a.shows_device(a.origin) and a.shows(a.origin, CONSOLE if a.job.has_short_watchdog else DEBUG)
    is_named = a.shows_beat(a.origin, STUCK) and a.shows_device(a.origin)
    is_decided = (is_named and any(waited)) or (is_silent and all(waited))
    # Without a heartbeat, nothing shows that it was alive.
    return Truth([a.origin], JOB, is_decided, () if a.job.has_heartbeat else (UNKNOWN,))


@_fault("late rank", **_HCCL, launcher=None, ends_at_once=False, has_short_watchdog=False)
def _late(a):
    group = a.block("collective")
    called = a.stall + a.job.timeout + a.random.uniform(60, 900)
    a.waits[a.origin] = a.waits[a.origin]._replace(called=called)
    _stick(a, called)
    a.settle()
    return Truth([a.origin], JOB, all(a.shows_failure(rank) and a.shows_device(rank) for rank in group))


@_fault("lower index", "index")
@_fault("other count", "count")
@_fault("other operator", "operator")
def _mismatch(a, field):
    group = a.block("collective")
    wait = a.waits[a.origin]
    odd = {"operator": "Broadcast", "count": wait.count - 1024, "index": wait.index - 1}
    a.waits[a.origin] = wait._replace(**{field: odd[field]})
    a.settle()
    # torch_npu's watchdog does not say in which group it waited.
    has_groups = a.job.library == "NCCL" or not a.job.has_short_watchdog or wait.kind == WORLD
    return Truth([a.origin], JOB, has_groups and len(group) > 2 and all(map(a.shows_failure, group)))


@_fault("other count at set-up", **_HCCL)
def _argument(a):
    def differs(rank, peer, local, remote):
        def lines(p, at):
            text = f"CMD information count check fail. local[{local}], remote[{remote}]"
            yield p.hccl(at, "rank_consistentcy_checker.cc:420", text, "[InitChannelStage][ParameterConflict]")
            yield messages.transport_failed(p, at, a[peer])
            text = f"The arguments for collective communication are inconsistent between ranks: local end {local}"
            yield from p.hccl_fails(at, "EI0005", "Invalid_Argument", text)

        a.fail(rank, a.stall + a.random.uniform(0, 0.1), lines)

    a.stall = a.start + 20
    peers = a.job.far_peers(a.origin) + a.job.near_peers(a.origin)[:1]
    a.block(WORLD, absent=[a.origin, *peers])
    differs(a.origin, peers[0], 8192, 4096)
    for peer in peers:
        differs(peer, a.origin, 4096, 8192)
    a.settle()
    return Truth([a.origin], JOB, a.shows(a.origin, DEBUG) and sum(a.shows(peer, DEBUG) for peer in peers) >= 2)


@_fault("ring of equal waits")
def _ring(a):
    a.block(WORLD)
    a.settle()
    return Truth([], UNKNOWN, True)


def _shows_retries(a, rank):
    return a.shows_failure(rank) if a.job.library == "NCCL" else a.shows(rank, DEBUG)


@_fault("HCA fails", "async fatal event: local catastrophic error", library="NCCL")
@_fault("link flap")
def _flap(a, event="Got async error event: port error"):
    job, p, peers = a.job, a[a.origin], a.job.far_peers(a.origin)
    a.block(WORLD)
    senders = [peer for peer in peers if a.random.random() < 0.85] or peers
    errors = [(peer, a.origin) for peer in senders] + [(a.origin, peers[-1])] * (a.random.random() < 0.6)
    for sender, receiver in errors:
        a.exhaust_retries(sender, receiver, a.stall)
    if job.library == "NCCL":
        for rank in _host_ranks(a):
            a.lines[rank] += a[rank].nccl(a.stall, f"NET/IB : mlx5_{p.physical}:1 {event}", "transport/net_ib.cc:171")
        for after, state in () if "fatal" in event else ((0, "down"), (48, "up")):
            a.lines[a.origin].append(
                p.kernel(a.stall + after, f"mlx5_core 0000:{p.bus}:00.1 ens{p.physical}: Link {state}")
            )
    elif a.random.random() < 0.7:
        a.beats += [Beat(a.stall + 30, LOST, a.origin, peers[0]), Beat(a.stall + 30.5, LOST, peers[-1], a.origin)]
    a.settle()
    if job.library == "NCCL":
        return Truth([a.origin], NETWORK, a.shows(a.origin, CONSOLE), (HARDWARE,) * ("fatal" in event))
    ends = {rank for error in errors if a.shows(error[0], DEBUG) for rank in error}
    is_alive = a.shows_failure(a.origin) and a.shows_device(a.origin)
    return Truth([a.origin], NETWORK, len(ends) > 2 and is_alive and all(map(a.shows_device, ends)))


@_fault("fabric fault", least_hosts=4)
def _fabric(a):
    a.block(WORLD)
    hosts = a.random.sample(range(a.job.hosts), min(a.job.hosts // 2, a.random.randint(2, 6)) * 2)
    pairs = []
    for one, other in zip(hosts[::2], hosts[1::2], strict=True):
        rail = a.random.randrange(a.job.per_host)
        pairs.append((a.job.ranks_of(one)[rail], a.job.ranks_of(other)[rail]))
        a.exhaust_retries(*pairs[-1], a.stall)
        if a.random.random() < 0.4:
            a.exhaust_retries(*reversed(pairs[-1]), a.stall)
    a.settle()
    return Truth([], NETWORK, sum(_shows_retries(a, one) and a.shows_failure(other) for one, other in pairs) >= 2)


@_fault("dead pair at set-up", **_HCCL)
def _dead_pair(a, kind=NETWORK):
    pair = [a.origin, a.job.far_peers(a.origin)[-1]]
    a.stall = a.start + 20
    a.block(WORLD)
    a.miss_link(*pair, is_probed=True)
    a.miss_link(*reversed(pair), is_probed=True)
    # Others wait for their own links to the two, which are busy with each other.
    for end in pair:
        for peer in a.job.near_peers(end)[: a.random.randrange(3)]:
            a.miss_link(peer, end)
    a.settle()
    # Only its file's name ties a device's line to a process.
    has_switches = a.job.layout != "printed" and all(a.shows(rank, DEVICE) and a.shows_rank(rank) for rank in pair)
    is_told = kind == NETWORK or has_switches
    is_decided = all(a.shows_failure(rank, DEBUG) for rank in pair)
    return Truth(pair, kind, is_decided, () if is_told else (NETWORK,), is_host=not is_told, is_pair=True)


@_fault("TLS differs", **_HCCL)
def _tls(a):
    job = a.job
    if job.year < 2026:
        a.with_tls = [a.origin]
        return _dead_pair(a, CONFIGURATION)
    a.with_tls = _host_ranks(a)
    lists = [f"[{job.server(host)}/{','.join(map(str, job.ranks_of(host)))}];" for host in range(job.hosts)]
    enabled = lists.pop(job.host_of(a.origin))
    text = (
        'Value Enable for config "tls" is invalid. Expected: "All ranks are consistent. Current status: rankList for '
        f'enabled tls: {enabled} rankList for disabled tls:{"".join(lists)} rankList for query failure tls:N/A."'
    )[:2000]
    _refuse(a, range(job.size), "EI0016", "[InitGroupStage][RanktableCheck] ", text)
    a.settle()
    is_listed = any(a.shows(rank, DEBUG) for rank in range(job.size))
    return Truth(a.with_tls, CONFIGURATION, job.hosts > 2 and is_listed and a.shows_rank(a.origin), is_host=True)


def _refuse(a, ranks, code, stage, logged, printed=None):
    def lines(p, at):
        return [
            p.hccl(at, "op_base.cc:1120", logged, stage),
            *p.hccl_fails(at, code, "Config_Error", printed or logged),
        ]

    a.fail_at_start(ranks)
    for rank in ranks:
        a.fail(rank, a.stall + a.random.uniform(0, 0.3), lines)


def _shows_root_list(a):
    readers = _others(a) if a.job.year == 2026 else [0]
    return any(a.shows_failure(rank, DEBUG) for rank in readers if a.job.host_of(rank) != a.job.host_of(a.origin))


@_fault("port down", **_AT_INIT)
def _port_down(a):
    logged = "rdma init failed because RoCE link status is down, please check the network adapter configuration."
    printed = f"Device {a.job.physical(a.origin)} transport init error. Reason: The network port is down."
    _refuse(a, [a.origin], "EI0009", "[InitGroupStage][Resource]", logged, printed)
    a.miss_root([a.origin])
    a.settle()
    is_told = a.shows(a.origin, CONSOLE)
    return Truth([a.origin], NETWORK, is_told, () if is_told else (UNKNOWN,))


@_fault("port taken", **_HCCL)
def _port_taken(a):
    if a.job.host_of(a.origin) == 0:
        a.origin = 0
    p = a[a.origin]
    code, address, port = ("EI0020", p.address, 16666) if a.origin else ("EI0019", f"{p.server}%bond0", 60000)
    logged = f"socket type[0], listen on ip[{address}] and specific port[{port}] fail. Please check the port status."
    printed = f"Failed to enable listening. Reason: The IP address {address} and port {port} have already been bound."
    _refuse(
        a, [a.origin], code if a.job.year == 2026 else "EJ0003", "[InitGroupStage][RanktableDetect] ", logged, printed
    )
    a.miss_root([a.origin])
    a.settle()
    return Truth([a.origin], CONFIGURATION, a.shows(a.origin, DEBUG, CONSOLE), (JOB,), is_host=True)


@_fault("wrong interface", **_AT_INIT)
def _interface(a):
    def lines(p, at):
        text = f"topo exchange agent get socket timeout! timeout[{CONNECT_TIMEOUT}] "
        return [p.hccl(at, "topoinfo_exchange_agent.cc:184", text, "[InitGroupStage][RanktableDetect]")]

    a.astray = _host_ranks(a)
    a.miss_root(a.astray)
    for rank in a.astray:
        found = f"nic class[normal]: find nic[{a.job.other_address(a.job.host_of(rank))}%virbr0] success."
        a.lines[rank].append(a[rank].hccl(a.start + 0.5, "sal.cc:398", found, stream=RUN))
        a.fail(rank, a.start + CONNECT_TIMEOUT + a.random.uniform(0.5, 0.6), lines)
    a.settle()
    is_told = a.shows_rank(a.origin) and a.shows_rank(a.job.ranks_of(a.job.witness)[0])
    is_decided = a.shows_failure(a.origin, DEBUG) and _shows_root_list(a)
    return Truth(a.astray, CONFIGURATION, is_decided, () if is_told else (NETWORK, UNKNOWN), is_host=True)


@_fault("rank never reaches init", **_AT_INIT)
def _no_init(a):
    a.unstarted.add(a.origin)
    a.miss_root([a.origin])
    a.settle()
    return Truth([a.origin], JOB, _shows_root_list(a) and a.shows(a.origin, RUN), (UNKNOWN,))


_VARIABLE = (
    *(
        "EI0001",
        "[InitGroupStage][EnvConfig]",
        "errNo[0x0000000005000001] In init env variable param, parse HCCL_RDMA_TC failed. errno[1]",
    ),
    "Value 999 for environment variable HCCL_RDMA_TC is invalid. Expected value : range[0, 255].",
)
_RANKTABLE = ("EI0004", "[InitGroupStage][RanktableConfig]", "path /job/ranks.json is not a valid real path")


@_fault("bad ranktable on all hosts", _RANKTABLE, True, **_BY_FILE)
@_fault("bad ranktable on one host", _RANKTABLE, False, **_BY_FILE)
@_fault("bad variable on all hosts", _VARIABLE, True, **_HCCL)
@_fault("bad variable on one host", _VARIABLE, False, **_AT_INIT)
def _setting(a, error, is_everywhere):
    job = a.job
    ranks = range(job.size) if is_everywhere else _host_ranks(a)
    _refuse(a, ranks, *error)
    # It fails after it has logged its settings, and before it says who it is.
    a.unstarted.update(ranks)
    for rank in ranks:
        a.lines[rank] += messages.hccl_settings(a[rank], a.start)
    if job.has_ranktable and not is_everywhere:
        a.block(WORLD, absent=ranks)
        for rank in ranks:
            for peer in job.far_peers(rank):
                a.miss_link(peer, rank)
    elif not is_everywhere:
        a.miss_root(ranks)
    a.settle()
    # Older versions give the code only on the console.
    streams = (DEBUG, CONSOLE) if job.year == 2026 else (CONSOLE,)
    if is_everywhere:
        told = sum(a.shows(job.ranks_of(host)[0], *streams) for host in range(job.hosts))
        return Truth(ranks, CONFIGURATION, told > max(job.hosts / 2, 1))
    is_accepted = a.shows_rank(job.ranks_of(job.witness)[0])
    return Truth(ranks, CONFIGURATION, a.shows(a.origin, *streams) and is_accepted, is_host=True)
