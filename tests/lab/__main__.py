"""python -m tests.lab build DESCRIPTION FOLDER [--ssh] | replay BUNDLE FOLDER | destroy FOLDER"""

import argparse
import json
import shutil
from pathlib import Path

import yaml

from .fleet import Fleet
from .replay import replay
from .ssh_host import start_fleet


def destroy(folder):
    """Only ever a folder that the lab has built."""
    if (folder / "hosts").is_dir() and (folder / "inventory.yml").is_file():
        Fleet(folder).stop()
        shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.lab")
    commands = parser.add_subparsers(dest="command", required=True)
    build = commands.add_parser("build", help="build a fleet in a new folder")
    build.add_argument("description", type=Path)
    build.add_argument("folder", type=Path)
    build.add_argument("--ssh", action="store_true", help="also boot the hosts behind sshd; needs root")
    captured = commands.add_parser("replay", help="build a captured host in a new folder")
    captured.add_argument("bundle", type=Path)
    captured.add_argument("folder", type=Path)
    commands.add_parser("destroy", help="stop a fleet and delete its folder").add_argument("folder", type=Path)
    arguments = parser.parse_args()

    if arguments.command == "destroy":
        destroy(arguments.folder)
        return
    if arguments.command == "replay":
        try:
            print(replay(json.loads(arguments.bundle.read_text()), arguments.folder).inventory)
        except (OSError, ValueError) as error:
            parser.exit(1, f"cannot replay {arguments.bundle}: {error}\n")
        except (AttributeError, KeyError, TypeError) as error:
            parser.exit(1, f"cannot replay {arguments.bundle}: it is damaged ({error!r})\n")
        return
    arguments.folder.mkdir(parents=True)
    fleet = Fleet.build(arguments.folder, yaml.safe_load(arguments.description.read_text()))
    fleet.start_schedulers()
    if arguments.ssh:
        start_fleet(fleet)
    print(fleet.inventory)


if __name__ == "__main__":
    main()
