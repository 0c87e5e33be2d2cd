"""Installs Slurm's files, and has the controller read them."""

from __future__ import annotations

from .._host import file_set, writing
from .._host.errors import Facts, HostError
from .._host.tools import Runner
from . import tools

# Present from before the first write until Slurm has read the files, so that a run cut short is made good.
_UNREAD = ".npufleet-reconfigure"


def install(runner: Runner, folder: str, texts: dict[str, str], check_mode: bool) -> Facts:
    files, marker = runner.files, f"{folder}/{_UNREAD}"
    if not files.is_dir(folder):
        raise HostError(f"{folder} is not a directory; check npufleet_slurm_host and topology_slurm_dir")
    if "topology.conf" in texts and "topology.yaml" not in texts and files.exists(f"{folder}/topology.yaml"):
        raise HostError(f"{folder}/topology.yaml makes Slurm ignore topology.conf; install that one, or remove it")
    entries = [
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
        for path in filter(files.exists, result["changed_paths"]):
            writing.write_atomically(
                files, f"{path}.npufleet-previous", files.read(path, "surrogateescape") or "", path
            )
        file_set.converge(files, entries, check_mode=False)
        tools.run(runner, "scontrol", "reconfigure")
        writing.remove(files, marker)
    return result
