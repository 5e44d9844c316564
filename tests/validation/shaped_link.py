"""Two hosts on one machine: network namespaces joined by a virtual cable of a known rate.

They belong to a user namespace, so nothing needs root, and they vanish with the processes that hold them.
"""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import ROOT
from support.runs import run

DEVICE = "cable"
# tc counts whole Ethernet frames: 14 bytes of header, 20 of IP and 32 of TCP with timestamps, then the payload.
PAYLOAD_SHARE = 1448 / 1514
# So much passes at any speed after a pause. With less, late timers would lower the rate.
BURST_BYTES = 32 << 10


def inside(holder, folder=ROOT):
    return ["nsenter", f"--target={holder}", "--user", "--net", "--mount", "--preserve-credentials", f"--wd={folder}"]


@dataclass
class Link:
    holders: list

    def mpiexec(self, *command, folder: Path):
        """The command for one rank at each end. MPICH takes two addresses for two hosts, and UCX may use only TCP."""
        words = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1,127.0.0.2"]
        words += ["-genv", "UCX_TLS", "tcp,self", "-genv", "UCX_NET_DEVICES", DEVICE]
        first, second = (
            ["-n", 1, "taskset", "--cpu-list", core, *inside(holder, folder), *command]
            for holder, core in zip(self.holders, sorted(os.sched_getaffinity(0)), strict=False)
        )
        return [*words, *first, ":", *second]

    def bytes_carried(self):
        show = ["tc", "-json", "-statistics", "qdisc", "show", "dev", DEVICE]
        return sum(json.loads(run([*inside(holder), *show], ROOT).stdout)[0]["bytes"] for holder in self.holders)


@contextmanager
def namespaces(*unshare):
    # UCX finds devices in /sys, which shows those of the namespace that mounted it. cat ends when our pipe closes.
    command = [*unshare, "--net", "--mount", "sh", "-c", "mount -t sysfs sysfs /sys && echo ready && exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "ready\n":
            raise SystemExit("cannot create a network namespace; this system must allow `unshare -Urnm`")
        yield holder.pid


@contextmanager
def shaped_link(bits_per_second):
    with ExitStack() as stack:
        first = stack.enter_context(namespaces("unshare", "--map-root-user"))
        same_user = ["nsenter", f"--target={first}", "--user", "--preserve-credentials"]
        second = stack.enter_context(namespaces(*same_user, "unshare"))
        run([*inside(first), *f"ip link add name {DEVICE} type veth peer name {DEVICE} netns {second}".split()], ROOT)
        for number, holder in enumerate((first, second), 1):
            for command in (
                f"ip address add 192.0.2.{number}/24 dev {DEVICE}",
                "ip link set lo up",
                f"ip link set {DEVICE} mtu 1500 up",
                f"tc qdisc add dev {DEVICE} root tbf rate {bits_per_second:.0f}bit burst {BURST_BYTES} latency 100ms",
            ):
                run([*inside(holder), *command.split()], ROOT)
        # The kernel takes up to a second to notice the carrier, and until then UCX ignores the device.
        for holder in (first, second):
            wait = f"until grep -qx up /sys/class/net/{DEVICE}/operstate; do sleep 0.1; done"
            run([*inside(holder), "sh", "-c", wait], ROOT, timeout=10)
        yield Link([first, second])
