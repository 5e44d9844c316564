"""A real Slurm of the caller's own: on loopback, with its key, sockets and state in one folder. It needs no root."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from sweeps import wait_until

from support import BUILD
from support.runs import ENVIRONMENT

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
PlugStackConfig={folder}/plugstack.conf
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MaxArraySize=3
KillWait=2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class PrivateSlurm(contextlib.ExitStack):
    def start(self, nodes=1, cores=4, settings=""):
        self.folder = folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        folder.chmod(0o755)  # munged insists that everybody can reach its socket
        inherited = {key: value for key, value in ENVIRONMENT.items() if not key.startswith(("SLURM", "SBATCH"))}
        self.environment = inherited | {"SLURM_CONF": str(folder / "slurm.conf")}
        self.ports = free_ports(1 + nodes)
        text = CONFIGURATION.format(folder=folder, user=pwd.getpwuid(os.getuid()).pw_name, port=self.ports[0])
        for node, port in enumerate(self.ports[1:]):
            text += f"NodeName=n{node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs={cores}\n"
        (folder / "slurm.conf").write_text(text + settings)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        try:
            self.daemon("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
            wait_until((folder / "munge.socket").exists, "munged listens")
            self.daemon("slurmctld", "-D")
            for node in range(nodes):
                self.daemon("slurmd", "-D", "-N", f"n{node}")
            wait_until(lambda: self.ask("sinfo", "-hN", "-o%t").split() == ["idle"] * nodes, "the nodes are idle")
        except AssertionError as error:
            raise AssertionError(f"{error}\n{(folder / 'log').read_text()[-4000:]}") from None
        self.callback(self.cancel_jobs)

    def daemon(self, name, *arguments):
        program = shutil.which(name, path=f"/usr/sbin:{os.environ['PATH']}")
        assert program, f"{name} is missing; run scripts/install-packages --tests"
        environment = self.environment | {"LD_PRELOAD": str(BUILD / "tests/libloopback-only.so")}
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen([program, *arguments], env=environment, cwd=self.folder, stdout=log, stderr=log)
        self.callback(self.stop, process)

    @staticmethod
    def stop(process):
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        process.kill()
        process.wait()

    def ask(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60).stdout

    def is_idle(self):
        return not self.ask("squeue", "--noheader")

    def cancel_jobs(self):
        """Their processes would outlive the daemons."""
        if jobs := set(self.ask("squeue", "--noheader", "--format=%F").split()):
            self.ask("scancel", *jobs)
            wait_until(self.is_idle, "the jobs end")
