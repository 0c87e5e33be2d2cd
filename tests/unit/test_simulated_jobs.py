"""The finder on simulated jobs. `python -m tests.bench.diagnosis replay SEED` shows one of them."""

import pytest

from tests.dead_jobs import diagnose, diagnose_folders, judge
from tests.lab.jobs.case import Case
from tests.lab.jobs.faults import FAULTS
from tests.lab.jobs.job import TIDY
from tests.lab.jobs.truth import RIGHT, SILENT, VAGUE, VICTIM, score

_SEEDS_OF_EACH = 3


@pytest.mark.parametrize("fault", FAULTS)
def test_no_victim_is_named_and_what_the_logs_decide_is_found(fault):
    for seed in range(list(FAULTS).index(fault), _SEEDS_OF_EACH * len(FAULTS), len(FAULTS)):
        case = Case(seed)
        mark, is_class_right, blames_fleet = judge(case, diagnose(case))
        assert (mark == VICTIM, blames_fleet) == (False, False), f"seed {seed}"
        if case.truth.is_decided:
            assert (mark, is_class_right) == (RIGHT, True), f"seed {seed}"


def test_a_written_job_gives_the_same_culprit(tmp_path):
    case = Case(1, "HBM ECC error", **TIDY)
    case.write(tmp_path)
    assert judge(case, diagnose_folders(sorted(tmp_path.iterdir()))) == (RIGHT, True, False)


def test_an_answer_is_marked_by_its_worst_name():
    case = Case(1, "HBM ECC error", **TIDY)
    job, rank = case.job, case.attempt.origin
    culprit = {"host": job.name(job.host_of(rank)), "device": job.physical(rank), "rank": rank, "hca": None}
    other_chip = culprit | {"device": job.physical(rank ^ 1)}
    answers = ([culprit], [], [culprit | {"device": None, "rank": None}], [other_chip], [culprit, other_chip])
    assert [score(case.attempt, case.truth, it) for it in answers] == [RIGHT, SILENT, VAGUE, VICTIM, VICTIM]
