"""An InfiniBand fabric, as ibnetdiscover prints it."""

import hashlib
from collections import defaultdict


def guid(name):
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def ibnetdiscover(cables):
    """Each cable joins a switch to another, or to an HCA, whose name is its host and its device."""
    peers = defaultdict(list)
    for switch, other in cables:
        peers[switch].append(other)
        peers[other].append(switch)
    blocks = ["#\n# Topology file: generated on Thu Jan  1 00:00:00 2026\n#\n"]
    for name, own in sorted(peers.items(), key=lambda entry: " " in entry[0]):
        lines = ["vendid=0x2c9", f"sysimgguid=0x{guid(name)}"]
        if " " in name:
            lines += [f"caguid=0x{guid(name)}", f'Ca\t1 "H-{guid(name)}"\t\t# "{name}"']
            lines.append(f'[1]({guid(name)}) \t"S-{guid(own[0])}"[1]\t\t# lid 9 lmc 0 "MF0;{own[0]}:U1" lid 2 4xNDR')
        else:
            lines.append(f'Switch\t65 "S-{guid(name)}"\t\t# "MF0;{name}:U1" enhanced port 0 lid 2 lmc 0')
            lines += [
                f'[{port}]\t"H-{guid(peer)}"[1]({guid(peer)}) \t\t# "{peer}" lid 9 4xNDR'
                if " " in peer
                else f'[{port}]\t"S-{guid(peer)}"[1]\t\t# "MF0;{peer}:U1" lid 2 4xNDR'
                for port, peer in enumerate(own, 1)
            ]
        blocks.append("\n".join(lines) + "\n")
    return "\n".join(blocks)
