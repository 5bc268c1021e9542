"""Start processes with one of the launch files, on this machine's CPU and its loopback address."""

import os
import socket
import subprocess
import sys
from pathlib import Path

LAUNCH_FILES = Path(__file__).parents[1] / "configuration/accelerate"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def start(name, *arguments, port=None):
    command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", LAUNCH_FILES / f"{name}.yaml"]
    command += ["--main_process_ip", "127.0.0.1", "--main_process_port", port or free_port(), *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(list(map(str, command)), env=environment, text=True, **pipes)


def finish(run):
    """All that it printed."""
    printed = run.communicate()[0]
    assert run.returncode == 0, printed
    return printed


def launch(name, *arguments):
    return finish(start(name, *arguments))
