"""Installs Slurm's files, and has the controller read them."""

from __future__ import annotations

from .._facts.typed import Untyped
from .._host import file_set, writing
from .._host.errors import Refusal
from .._host.files import HostFiles
from .._host.tools import Runner
from . import site, tools

# Present from before the first write until Slurm has read the files, so that a run cut short is made good.
_UNREAD = ".npufleet-reconfigure"


def _require_folder(files: HostFiles, folder: str) -> None:
    if not files.is_dir(folder):
        raise Refusal(f"{folder} is not a directory; check npufleet_slurm_host and topology_slurm_dir")


def describe(runner: Runner, folder: str, with_gres: bool) -> site.Site:
    _require_folder(runner.files, folder)
    return {
        "release": site.release(runner),
        "nodes": site.nodes(runner),
        "topology": site.topology_use(runner.files, folder),
        "npu_lines": site.npu_lines(runner.files, folder) if with_gres else None,
    }


def install(runner: Runner, folder: str, texts: dict[str, str], check_mode: bool) -> Untyped:
    files, marker = runner.files, f"{folder}/{_UNREAD}"
    _require_folder(files, folder)
    if "topology.conf" in texts and "topology.yaml" not in texts and files.exists(f"{folder}/topology.yaml"):
        raise Refusal(f"{folder}/topology.yaml makes Slurm ignore topology.conf; install that one, or remove it")
    entries: list[file_set.FileEntry] = [
        {
            "path": f"{folder}/{name}",
            "state": "present",
            # gres.conf has the site's other resources too.
            "content": None if name == "gres.conf" else text,
            "section": text,
        }
        for name, text in texts.items()
    ]
    result = file_set.converge(files, entries, check_mode=True)
    result["changed"] |= files.exists(marker)
    if result["changed"] and not check_mode:
        writing.write_atomically(files, marker, "")
        before = {path: files.read_exact(path) for path in result["changed_paths"]}
        for path, text in before.items():
            if text is not None:
                writing.write_atomically(files, f"{path}.npufleet-previous", text, path)
        file_set.converge(files, entries, check_mode=False)
        _reconfigure(runner, before)
        writing.remove(files, marker)
    return result


def _reconfigure(runner: Runner, before: dict[str, str | None]) -> None:
    """Has Slurm read the files. If it refuses them, the old ones go back, or slurmctld would not start again."""
    try:
        tools.run(runner, "scontrol", "reconfigure")
        # In the foreground, slurmctld answers first and reads the files afterwards.
        tools.run(runner, "scontrol", "show", "config")
    except Refusal as error:
        for path, text in before.items():
            if text is None:
                writing.remove(runner.files, path)
            else:
                writing.write_atomically(runner.files, path, text)
        raise Refusal(f"{error}. The old files are back; see slurmctld's log, and check that it runs") from None
