"""The program as a child process, which answers calls on its pipes. In-process, it would tie its libtorch to yours."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from os import PathLike
from typing import IO, Any

import numpy as np

Record = dict[str, Any]


def find_program(program: str | PathLike[str] | None) -> str:
    """A conda environment has it beside its Python, even if a notebook's kernel has not activated that."""
    name = os.path.expanduser(program or os.environ.get("MECHGRAPH", "mechgraph"))
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)]))
    if found is None:
        raise FileNotFoundError(
            f"a live model needs the program, which pip does not install, and {name} was not found. To get it, "
            "clone mechgraph's repository and run `./dev install ~/.local` there, or install its conda package. Put it "
            "on PATH, or give its path as `program` or in $MECHGRAPH"
        )
    return found


def plain(value: object) -> object:
    """What JSON lacks: paths, numpy's numbers, and any other collection."""
    if isinstance(value, PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)  # type: ignore[call-overload]


def end(process: "subprocess.Popen[bytes]", owner: int) -> None:
    """No file is ever half written, so the child may be killed. A fork of the `owner` leaves it alone."""
    if os.getpid() != owner:
        return
    process.kill()
    process.wait()
    for pipe in (process.stdin, process.stdout):
        with contextlib.suppress(BrokenPipeError):
            if pipe:
                pipe.close()


def keep_last_lines(stream: IO[bytes], lines: deque[bytes]) -> None:
    with stream:
        for line in stream:
            lines.append(line)
            if line.startswith(b"warning: "):
                warnings.warn(line.removeprefix(b"warning: ").decode(errors="replace").strip(), stacklevel=1)


class Child:
    """One call at a time, from any thread. Ctrl-C stops the call, and the child stays."""

    def __init__(self, command: Sequence[str]) -> None:
        # Its own session keeps the terminal's Ctrl-C from it. UCX would spin for 0.4 s as it starts.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            env={"UCX_MEM_EVENTS": "no"} | os.environ,
        )
        self.pid, self._owner = self._process.pid, os.getpid()
        self.close = weakref.finalize(self, end, self._process, self._owner)
        self._log: deque[bytes] = deque(maxlen=20)
        self._logging = threading.Thread(target=keep_last_lines, args=(self._process.stderr, self._log), daemon=True)
        self._logging.start()
        # KeyboardInterrupt never reaches this thread, and so never cuts a message in two.
        self._talker = ThreadPoolExecutor(1)
        try:
            self._exchange(b"")
        except BaseException:
            self.close()
            raise

    def call(self, request: Record) -> Record:
        """The answer, with its `arrays` as pairs of a name and an array. Bad input raises ValueError."""
        if not self.close.alive:
            raise RuntimeError("this live model is closed")
        if os.getpid() != self._owner:
            raise RuntimeError("a live model cannot be used in a fork. Start another there")
        pending = self._talker.submit(self._exchange, json.dumps(request, default=plain).encode() + b"\n")
        try:
            answer = pending.result()
        except KeyboardInterrupt:
            # The child may not have read the request yet, and then forgets the first signal.
            while not pending.cancel() and not pending.done():
                self._process.send_signal(signal.SIGUSR1)
                wait([pending], 0.1)
            raise
        if "error" in answer:
            raise (ValueError if answer["kind"] == "input" else RuntimeError)(answer["error"])
        return answer

    def _exchange(self, request: bytes) -> Record:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with contextlib.suppress(BrokenPipeError):
            requests.write(request)
            requests.flush()
        line = answers.readline()
        if not line.endswith(b"\n"):
            raise self._ending()
        answer: Record = json.loads(line)
        arrays = []
        for name, kind, length in answer.get("arrays", []):
            arrays.append((name, np.empty(length, kind)))
            if answers.readinto(arrays[-1][1]) < arrays[-1][1].nbytes:  # type: ignore[attr-defined]
                raise self._ending()
        return answer | {"arrays": arrays}

    def _ending(self) -> Exception:
        code = self._process.wait()
        self._logging.join()
        said = b"".join(self._log).decode(errors="replace").strip()
        if code == 2:
            return ValueError(said.rpartition("error: ")[2])
        return RuntimeError(f"the live model has ended, with the code {code}. {said}".strip())
