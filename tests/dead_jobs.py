"""Gives the logs of a simulated job, or of a folder, to the product's reader and finder."""

import io
from math import inf

from plugins.module_utils._job_logs.echoes import Echoes
from plugins.module_utils._job_logs.reader import read_log
from plugins.plugin_utils._diagnosis.finder import find_cause
from plugins.plugin_utils._diagnosis.inquiry import Inquiry
from tests.lab.jobs.job import KERNEL
from tests.lab.jobs.truth import HARDWARE, JOB, NETWORK, score


def account(files, now=None, ahead=None):
    echoes = Echoes()
    logs = [echoes.dropped_from(read_log(io.BytesIO(text), path, modified, inf)) for path, text, modified in files]
    return {"files": logs, "live": None if now is None else [], "unread": [], "now": now, "ahead": ahead}


def accounts(case):
    for name, host in case.hosts().items():
        ahead = case.job.ahead(host, KERNEL)
        yield name, account(case.files(host), *((case.now + ahead, ahead) if case.job.is_asked else ()))


def diagnose(case):
    """The finder gets no facts and no history, so it has only the logs."""
    job = case.job
    if not job.is_asked:
        return find_cause(Inquiry(accounts(case), zone=job.zone))
    names, reached = [job.name(host) for host in range(job.hosts)], case.hosts()
    failures = {name: "It cannot be reached" for name in names if name not in reached}
    return find_cause(Inquiry(accounts(case), failures, inventory=names, zone=job.zone))


def diagnose_folders(folders):
    def files(folder):
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        return ((str(path.relative_to(folder)), path.read_bytes(), path.stat().st_mtime) for path in paths)

    return find_cause(Inquiry((folder.name, account(files(folder))) for folder in folders))


def judge(case, diagnosis):
    """The mark for its culprits, whether its class is right, and whether it blames the fleet for a user's bug."""
    truth, kind = case.truth, diagnosis["class"]
    mark = score(case.attempt, truth, diagnosis["culprits"])
    return mark, kind in (truth.kind, *truth.also), truth.kind == JOB and kind in (HARDWARE, NETWORK)
