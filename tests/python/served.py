"""`mechgraph serve` on loopback, for the length of a test."""

import contextlib
import json
import signal
import subprocess

from planted import PROGRAM


@contextlib.contextmanager
def served(folder, *options):
    """Gives what it has printed. Ctrl-C must end it in order."""
    with subprocess.Popen(
        [PROGRAM, "serve", folder, "--json", "--threads", "1", *options], stdout=subprocess.PIPE
    ) as server:
        try:
            yield json.loads(server.stdout.readline())
        finally:
            server.send_signal(signal.SIGINT)
            code = server.wait(60)
    assert code == 0, code
