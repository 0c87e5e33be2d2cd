"""What each kind of event means, and the causes that only the finder concludes."""

from __future__ import annotations

from typing import NamedTuple

from .document import CONFIGURATION, HARDWARE, JOB, NETWORK, UNKNOWN

# Who writes such a line: the rank at fault, one that suffers from another, a launcher, or any rank.
CAUSE, VICTIM, END, NOTE = "cause", "victim", "end", "note"


class Meaning(NamedTuple):
    role: str
    # A clause about the rank or its host.
    words: str
    kind: str = UNKNOWN
    # What to do if it is the cause.
    advice: str = ""
    # If it is the cause, and the words above are those of the line's writer.
    own_words: str = ""


_READ = "Read this rank's own log. The host is not at fault"
_STACK = "Take this rank's stack while it hangs, such as with py-spy. The host is not at fault"
_PORT = "Check the optics, the cable and the switch port"
_ITS_LOGS = "Get its logs, and run this again"
_SAME_CALLS = "Make all ranks call the same collectives. HCCL_ENTRY_LOG_ENABLE=1 logs each call"
_GATE = "Run the gate on these hosts, and correct what differs"
_BOARD = "Run repair, which saves a support bundle first"

# The causes that lines name come first, from the gravest.
MEANINGS = {
    "ecc": Meaning(CAUSE, "its memory had an uncorrectable error", HARDWARE, _BOARD),
    "device-lost": Meaning(CAUSE, "its chip stopped answering the runtime", HARDWARE, _BOARD),
    "chip-lost": Meaning(CAUSE, "the driver lost its chip", HARDWARE, _BOARD),
    "pcie": Meaning(CAUSE, "the kernel logged an uncorrected PCIe error", HARDWARE, _BOARD),
    "port-down": Meaning(CAUSE, "its port went down", NETWORK, _PORT),
    "variable": Meaning(CAUSE, "HCCL refused a variable", CONFIGURATION, "Correct that variable of the job"),
    "ranktable": Meaning(CAUSE, "HCCL refused the ranktable", CONFIGURATION, "Check the ranktable with the gate"),
    "port-taken": Meaning(
        CAUSE, "another process held its TCP port", CONFIGURATION, "End that process, or move the port"
    ),
    "host-memory": Meaning(CAUSE, "the kernel killed a process for lack of host memory", JOB, "Use less host memory"),
    "device-memory": Meaning(
        CAUSE, "it ran out of device memory", JOB, "Use less, or end a leftover process on the chip"
    ),
    "ai-core": Meaning(
        CAUSE,
        "an operator failed on an AI Core",
        JOB,
        "Run it on another chip. If it fails there too, it is the operator",
    ),
    "crashed": Meaning(CAUSE, "its process crashed", JOB, _READ),
    "exception": Meaning(CAUSE, "it raised an exception of its own", JOB, _READ),
    "uncaught": Meaning(NOTE, "ended with an exception"),
    "wait": Meaning(VICTIM, "timed out in a collective"),
    "watchdog": Meaning(VICTIM, "timed out in a collective"),
    "collective-kernel": Meaning(VICTIM, "timed out in a collective"),
    "link": Meaning(VICTIM, "could not connect to a peer"),
    "pair": Meaning(VICTIM, "found a pair that cannot connect"),
    "absent": Meaning(VICTIM, "named ranks that never joined", UNKNOWN, _ITS_LOGS, "it never joined the communicator"),
    "present": Meaning(VICTIM, "listed the ranks that had joined"),
    "lagging": Meaning(VICTIM, "named ranks that never joined a collective"),
    "init-failed": Meaning(VICTIM, "could not set up a communicator"),
    "no-root": Meaning(
        VICTIM,
        "could not reach the root rank",
        UNKNOWN,
        "Check HCCL_SOCKET_IFNAME and the firewall there",
        "it could not reach the root rank",
    ),
    "retry": Meaning(VICTIM, "got no answer from a peer over RDMA"),
    "peer-gone": Meaning(VICTIM, "lost a peer"),
    "aborted": Meaning(VICTIM, "gave up after an error in communication"),
    "arguments": Meaning(VICTIM, "found that a peer had other arguments"),
    "tls-differs": Meaning(VICTIM, "found that TLS differs"),
    "tls-on": Meaning(VICTIM, "found that TLS differs"),
    "tls-off": Meaning(VICTIM, "found that TLS differs"),
    "versions": Meaning(
        VICTIM, "found that HCCL's versions differ", CONFIGURATION, _GATE, "its HCCL has another version"
    ),
    "terminated": Meaning(END, "got the launcher's signal to end"),
    "unkillable": Meaning(END, "did not end when its launcher told it to"),
    "cancelled": Meaning(END, "got a signal to end from outside", JOB, "Ask the scheduler why it ended the job"),
    "exit": Meaning(END, "exited"),
    "heartbeat": Meaning(NOTE, "the heartbeat named it"),
    "transfer": Meaning(
        NOTE,
        "a copy between two chips failed",
        UNKNOWN,
        "Run the gate on its host. If that is clean, look for a bad address in the job",
    ),
    "recv-failed": Meaning(NOTE, "lost a connection, as any rank may when it ends"),
    "netdev-down": Meaning(NOTE, "the kernel logged that a link went down"),
    "enqueued": Meaning(NOTE, "told its last collective"),
    "operation": Meaning(NOTE, "told its last collective"),
    # No line says these.
    "lost": Meaning(
        CAUSE, "it fell silent first, and the others lost its heartbeat", UNKNOWN, "Read its kernel's and its BMC's log"
    ),
    "killed": Meaning(
        CAUSE, "its process ended first", UNKNOWN, "Read its kernel's log, and ask who ended the process"
    ),
    "gone": Meaning(
        CAUSE, "its process is gone, while the others still run", UNKNOWN, "Read its output and the kernel's log"
    ),
    "stopped": Meaning(CAUSE, "its process is stopped", JOB, "Find who stopped it. SIGCONT lets it go on"),
    "in-driver": Meaning(
        CAUSE, "its process hangs in the NPU's driver", UNKNOWN, "Save a support bundle before the job ends"
    ),
    "blocked": Meaning(CAUSE, "its process hangs in the kernel", UNKNOWN, "Check this host's mounts and disks"),
    "stuck": Meaning(CAUSE, "it stood still outside every collective", JOB, _STACK),
    "silent": Meaning(CAUSE, "the others wait for it, and it waits for nobody", JOB, _STACK),
    "late": Meaning(CAUSE, "it came after the others' time-out", JOB, "Find what delayed it, or raise the time-out"),
    "mismatch": Meaning(CAUSE, "it called another collective than the others", JOB, _SAME_CALLS),
    "unread": Meaning(CAUSE, "the others wait for it, and its logs were not read", UNKNOWN, _ITS_LOGS),
    "cycle": Meaning(CAUSE, "it is in a ring of ranks that wait for each other", UNKNOWN, _SAME_CALLS),
    "path": Meaning(CAUSE, "it is one end of each transfer that failed", NETWORK, _PORT),
    "dead-pair": Meaning(
        CAUSE, "two ranks cannot reach each other", NETWORK, "Run the gate on both with gate_ping=true"
    ),
    "interface": Meaning(
        CAUSE,
        "it chose another host interface than the others, and never reached the root",
        CONFIGURATION,
        "Set HCCL_SOCKET_IFNAME on all hosts",
    ),
    "tls": Meaning(CAUSE, "its TLS switch differs from the others'", CONFIGURATION, _GATE),
    "pod": Meaning(
        CAUSE, "it has the logical id of another super pod", CONFIGURATION, "Give each super pod its own id"
    ),
}
COLLECTIVE_WAITS = ("wait", "watchdog", "collective-kernel")
SET_UP_WAITS = ("link", "pair", "absent", "present", "init-failed", "no-root")
