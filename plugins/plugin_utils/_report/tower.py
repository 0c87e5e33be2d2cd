"""What a job's variables tell of Tower."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._facts.typed import Untyped

NO_URL = "Tower deletes a job's files. To keep the page and link to it, see gate_report_url in docs/tower.md"
STOPPED = ("The run has no verdict", "Remove the cause, and run it again.")


def is_job(task_vars: Untyped) -> bool:
    return "awx_job_id" in task_vars or "tower_job_id" in task_vars


def url_of(base: str | None, name: str) -> str:
    """Returns a report's address below gate_report_url, or nothing if that is unset."""
    return f"{base.rstrip('/')}/{name}" if base else ""


def way_to(page: Path, url: str, task_vars: Untyped) -> str:
    """Returns the line that tells the reader where a page is."""
    return f"Open {url}" if url else NO_URL if is_job(task_vars) else f"Page: {page}"


def partial_view(task_vars: Untyped, fleet_size: int | None) -> str | None:
    """Returns why a job seems to have only a part of its inventory, or None."""
    # AWX passes no slice number. It runs the slices in a workflow job that has their template's own name.
    for prefix in ("awx", "tower"):
        workflow = task_vars.get(f"{prefix}_workflow_job_name")
        if workflow and workflow == task_vars.get(f"{prefix}_job_template_name"):
            return "its workflow has the job template's own name, as that of a sliced job has"
    size = len(task_vars["groups"]["all"])
    return f"{size} of {fleet_size} hosts" if fleet_size and size < fleet_size else None
