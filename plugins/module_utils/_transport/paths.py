"""The files of the transport role."""

from __future__ import annotations

FOLDER = "/etc/npufleet"
ENV_FILE = f"{FOLDER}/transport.env"
STATE_FILE = f"{FOLDER}/transport-state.json"
TENT_FILE = f"{FOLDER}/tent.json"
MATRIX_FILE = f"{FOLDER}/nic-priority-matrix.json"
# HCCL takes the folder, and looks for this name in it.
SOURCE_PORT_FILE = f"{FOLDER}/MultiQpSrcPort.cfg"
