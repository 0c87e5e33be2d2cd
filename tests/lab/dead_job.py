"""The plogs of a job on lab hosts that has died because one link dropped. The lines follow HCCL's source."""

from datetime import datetime, timedelta

from . import faults, ordinary

_LOGS = "/root/ascend/log"
_EXEC_TIMEOUT, _RETRIES = 600, 30
_OPERATOR = "[TaskExecStage][Timeout][Host]Task run failed,"


def _server(host):
    return f"10.0.0.{10 + host.description['number']}"


def _end(host, chip):
    return f"server[{_server(host)}],deviceId[{chip}],deviceIp[{host.ports()[chip]['address']}]"


def _write(host, kind, pid, lines):
    level = "INFO" if kind == "run" else "ERROR"
    text = "".join(f"[{level}] HCCL({pid},python3):{when:%F-%T}.120.450 {line}\n" for when, line in lines)
    host.write(f"{_LOGS}/{kind}/plog/plog-{pid}_{lines[0][0]:%Y%m%d%H%M%S}120.log", text)


def link_dropped(hosts, sick, sick_chip, ago=_EXEC_TIMEOUT):
    """Each chip of the hosts had one rank. The link is still down. By default, the ranks have just timed out."""
    faults.plant(sick, {"link_down": [sick_chip], "link_signs": [sick_chip, {"down_for": ago}]})
    dropped = datetime.now() - timedelta(seconds=ago)
    started, gave_up, timed_out = (dropped + timedelta(seconds=it) for it in (-7200, _RETRIES, _EXEC_TIMEOUT))
    ranks = [(host, chip) for host in hosts for chip in host.ports()]
    others = [host for host in hosts if host.name != sick.name]
    for host in hosts:
        ordinary.log(host, (6, 0, "Booting Linux on physical CPU 0x0000080000"))
    for rank, (host, chip) in enumerate(ranks):
        pid, group, size = 4100 + rank, "group_name_0", len(ranks)
        identity = (
            f"[externalinput.cc:558] [{pid}][HCCL_ENV] HCCL_EXEC_TIMEOUT set by environment to [{_EXEC_TIMEOUT}]s",
            f"[hccl_communicator_attrs.cc:327] [{pid}][Communicator Key Info]identifier[{group}] rankSize[{size}]",
            f"[hccl_communicator_attrs.cc:330] [{pid}][LocalRank Key Info]userRank[{rank}] hostIp[{_server(host)}]"
            f" devicePhyId[{chip}] server[{_server(host)}] deviceIp[{host.ports()[chip]['address']}]",
        )
        waiting = (
            f"base information is streamID:[5], taskID[812], tag[AllReduce_{group}]",
            f"groupRank information is group:[{group}], rankSize[{size}], rankId[{rank}].",
            f"opData information is timeStamp:[{dropped:%F-%T}.120.450], deviceId[{chip}], index[9214],"
            " count[6553600], reduceType[sum], dataType[bfp16].",
        )
        errors = [(timed_out, f"[task_exception_handler.cc:908] [{pid}]{_OPERATOR} {line}") for line in waiting]
        if chip == sick_chip:
            cqe = (
                f"[heartbeat.cc:1229] [{pid}][TaskExecStage][HeartbeatAbnormal][ROCE CQE ERROR]cqe error status[12],"
                f" time:[{gave_up:%F %T}.120450],localInfo{{{_end(host, chip)}}},"
                f" remoteIP{{{_end(sick if host in others else others[0], chip)}}}"
            )
            errors.insert(0, (gave_up, cqe))
        _write(host, "run", pid, [(started, line) for line in identity])
        _write(host, "debug", pid, errors)
