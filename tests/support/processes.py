"""Running test code in other processes, which fork from one that has imported fairseq."""

import multiprocessing
import os
import signal
import socket

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["fairseq_cli.train", "torch._dynamo"])


def together(function, *calls):
    """One process for each tuple of arguments. Returns their exit codes; a hang fails."""
    processes = [_CONTEXT.Process(target=function, args=arguments) for arguments in calls]
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.join(120)
        return [process.exitcode for process in processes]
    finally:
        for process in processes:
            process.kill()


def die(*unused, **unused_too):
    os.kill(os.getpid(), signal.SIGKILL)


def ranks(count):
    """The flags of each rank of a run on this machine's CPU."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    return [
        f"--distributed-backend gloo --ddp-backend legacy_ddp --distributed-world-size {count} "
        f"--distributed-rank {rank} --distributed-no-spawn "
        f"--distributed-init-method tcp://127.0.0.1:{port}"
        for rank in range(count)
    ]
