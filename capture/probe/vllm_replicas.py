"""Data parallelism. vLLM wants a process with an `LLM` of its own for each rank, so the probe starts more probes."""

import os
import queue
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from torch.distributed import TCPStore  # type: ignore[attr-defined]

from .messagepack import frame, read_frame, unframe
from .serve import GREETING, Message, Send
from .wire import ProbeError

LOOPBACK = "127.0.0.1"
#: The engines meet at a port, and their workers at the next.
PORTS = 2
ON_THIS_MACHINE = {
    "nnodes": 1,
    "data_parallel_backend": "mp",
    "data_parallel_size_local": None,
    "data_parallel_address": None,
}


class Replica:
    """Another rank's probe. It is asked as the harness asks this one."""

    def __init__(self, rank: int, send: Send) -> None:
        self.rank, self.send = rank, send
        start = (
            f"import sys; sys.path[0] = {str(Path(__file__).parents[1])!r}; import {__package__}.serve as s; s.main()"
        )
        self.process = subprocess.Popen(
            [sys.executable, "-c", start],
            env=os.environ | rank_variables(rank),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.replies: queue.Queue[Message] = queue.Queue()
        threading.Thread(target=self.listen, args=(self.process.stdout,), daemon=True).start()

    def listen(self, output: IO[bytes]) -> None:
        """The other ranks would wait for a failed one for good, so its failure ends them all."""
        reply: Message = {}
        if any(line.endswith(GREETING) for line in output):
            while "error" not in reply and (data := read_frame(output)):
                reply = unframe(data)
                self.replies.put(reply)
        self.send({"error": f"data-parallel rank {self.rank}: {reply.get('error', 'its process ended')}"})
        os._exit(1)

    def ask(self, operation: str, **request: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(frame({"backend": "vllm", "op": operation, **request}))
        self.process.stdin.flush()

    def answer(self) -> Any:
        """The result of the earliest open request. Rows that come before it go on to the harness."""
        while "result" not in (reply := self.replies.get()):
            if "error" not in reply:
                self.send(reply)
        return reply["result"]


def start_replicas(size: int, arguments: dict[str, Any], send: Send) -> tuple[list[Replica], list[TCPStore]]:
    """Makes this process the first rank. The stores must be kept for as long as the ranks run."""
    if named := [name for name, here in ON_THIS_MACHINE.items() if arguments.get(name, here) != here]:
        raise ProbeError(f"data-parallel ranks are captured on one machine only. Leave out {', '.join(named)}")
    port, stores = host_stores()
    for name, value in {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "VLLM_HOST_IP": LOOPBACK}.items():
        os.environ.setdefault(name, value)
    os.environ.update(
        rank_variables(0),
        VLLM_DP_SIZE=str(size),
        VLLM_DP_MASTER_IP=LOOPBACK,
        VLLM_DP_MASTER_PORT=str(port),
        # Otherwise torch makes stores of its own, which listen on every address.
        TORCHELASTIC_USE_AGENT_STORE="True",
    )
    return [Replica(rank, send) for rank in range(1, size)], stores


def rank_variables(rank: int) -> dict[str, str]:
    return {"VLLM_DP_RANK": str(rank), "VLLM_DP_RANK_LOCAL": str(rank)}


def host_stores() -> tuple[int, list[TCPStore]]:
    """Where the ranks meet: the first of some ports in a row, each with a store that listens on loopback alone."""
    while True:
        with ExitStack() as opened:
            sockets = [opened.enter_context(socket.create_server((LOOPBACK, 0)))]
            ports = range(sockets[0].getsockname()[1], sockets[0].getsockname()[1] + PORTS)
            try:
                sockets += [opened.enter_context(socket.create_server((LOOPBACK, port))) for port in ports[1:]]
            except (OSError, OverflowError):
                continue
            return ports[0], [
                TCPStore(LOOPBACK, port, is_master=True, wait_for_workers=False, master_listen_fd=own.detach())
                for port, own in zip(ports, sockets, strict=True)
            ]


def join_results(jobs: list[list[dict[str, Any]]], results: list[dict[str, Any]]) -> dict[str, Any]:
    """One pass's result from each rank's jobs and result. A rank with no job has none."""
    own = [(given, result) for given, result in zip(jobs, results, strict=True) if result]
    by_id = {int(job["id"]): done for given, result in own for job, done in zip(given, result["jobs"], strict=True)}
    facts: dict[str, dict[str, Any]] = {}
    for block, found in (item for _, result in own for item in result["facts"].items()):
        facts[block] = found | {name: value for name, value in facts.get(block, {}).items() if value}
    return {
        "jobs": [by_id[at] for at in sorted(by_id)],
        "steps": [step for _, result in own for step in result["steps"]],
        "facts": facts,
        "tokenText": {token: text for _, result in own for token, text in result["tokenText"].items()},
    }
