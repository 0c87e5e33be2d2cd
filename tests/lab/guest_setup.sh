#!/bin/sh
# What a site would do to a new server. It runs inside a guest, and takes the guest's name.
set -eu
test -e /etc/lab-guest
hostnamectl hostname "$1"

unit() {
    cat >"/etc/systemd/system/$1.service" <<END
[Unit]
Wants=sys-subsystem-net-devices-ens1.device
After=sys-subsystem-net-devices-ens1.device
Before=ssh.service
[Service]
Type=oneshot
RemainAfterExit=yes
WorkingDirectory=/opt
ExecStart=$2
[Install]
WantedBy=multi-user.target
END
}
(cd /opt && python3 -m lab.guest_npus install)
unit npu-driver "python3 -m lab.guest_npus boot"
unit soft-roce "sh -c 'modprobe rdma_rxe && rdma link add rxe0 type rxe netdev ens1'"
systemctl enable --now npu-driver soft-roce

# Each guest plays the other's switch.
printf 'configure system hostname leaf-9\nconfigure lldp tx-interval 10\n' >/etc/lldpd.d/switch.conf
systemctl restart lldpd

mkdir -p /srv/container/bin
cp /usr/bin/busybox /srv/container/bin
for name in sh ls; do ln -s busybox "/srv/container/bin/$name"; done
systemctl is-system-running --wait
