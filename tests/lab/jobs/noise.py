"""Lines that say nothing about a failure. Some have the words of lines that do."""

TRACEBACK = """Traceback (most recent call last):
  File "/work/pretrain.py", line 340, in <module>
    main()
  File "/work/pretrain.py", line 288, in main
    loss = step(model, next(batches))"""
ADVICE = "        Solution: Check whether other ranks reported errors earlier (grep -rn 'error cqe')."

_SOURCES = {
    "RUNTIME": ("stream.cc", "engine.cc", "api_impl.cc", "npu_driver.cc", "event.cc"),
    "HCCL": ("op_base.cc", "hccl_communicator.cc", "heartbeat.cc", "transport_manager.cc", "hccl_socket.cc"),
    "GE": ("graph_manager.cc", "model_executor.cc", "ops_kernel_manager.cc"),
    "ASCENDCL": ("memory.cpp", "stream.cpp", "op_executor.cpp"),
    "TDT": ("client_manager.cpp", "process_mode_manager.cpp"),
    "DRV": ("devmm_svm.c", "hdc_core.c"),
}
_VERBS = ("Alloc", "Free", "Launch", "Record", "Query", "Load", "Bind", "Sync", "Submit", "Recycle", "Init", "Wait")
_NOUNS = ("Stream", "Event", "Kernel", "Task", "Notify", "Buffer", "Model", "Context", "Socket", "Link", "Queue")
_PLOG = (
    "{call}: device_id={small}, stream_id={small}, task_id={large}, flip_num={small}.",
    "{call}:[GEPERFTRACE] The time cost of {call}::Run is [{large}] micro second.",
    "[{call}] success, ptr[{pointer:#x}], size[{large}], rank[{small}], timeout[{large}]",
    "Entry-HcclAllReduce:tag[AllReduce_step], sendBuf[{pointer:#x}], count[{large}], dataType[bfp16], op[sum], "
    "localRank[{small}], streamId[{small}], deviceLogicId[{small}]",
    "{call}: memory pool has {large} free blocks, error count is 0, status=0",
    "[{call}]except size [{large} Byte], actual size [{large} Byte], ret[0]",
    "start to execute {call}, handle = {pointer:#x}",
    "[{call}] heartbeat frame sent, status ok, period[{small}]ms",
)
_CONSOLE = (
    "{time} INFO step {large} loss {loss:.4f} lr 3.0e-04 tokens/s {large}",
    " [{time}] iteration {large}/ 500000 | consumed samples: {large} | elapsed time per iteration (ms): {large} | "
    "lm loss: {loss:.6E} | number of skipped iterations:   0 | number of nan iterations:   0 |",
    "{{'loss': {loss:.4f}, 'grad_norm': {loss:.3f}, 'learning_rate': 1.2e-05, 'epoch': 0.{small}}}",
    "\r {small}%|█████▍    | {large}/500000 [1:02:11<9:40:02,  1.{small}s/it]",
    "[rank{small}]: /work/model.py:{large}: UserWarning: {call} falls back to the CPU, which may be slow",
    "\x1b[32m{time}\x1b[0m | INFO | rank {small} saved shard {large}, validation error {loss:.3f}, timeout 600",
)


def _filled(random, forms, time=""):
    call, pointer = random.choice(_VERBS) + random.choice(_NOUNS), random.getrandbits(46)
    numbers = {"small": random.randrange(8), "large": random.randrange(10**5), "loss": random.uniform(1, 3)}
    return random.choice(forms).format(call=call, pointer=pointer, time=time, **numbers)


def plog(random):
    """A module, a place in its source, and a text."""
    module = random.choice(list(_SOURCES))
    return module, f"{random.choice(_SOURCES[module])}:{random.randrange(40, 4000)}", _filled(random, _PLOG)


def console(random, time):
    return _filled(random, _CONSOLE, time)
