"""A dask scheduler and one-thread workers, as processes on this machine's loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_QUIET = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


class Loopback:
    def __init__(self, folder):
        self._folder, self.processes = folder, []
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().rstrip().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError("dask scheduler did not start")
            time.sleep(0.05)
        self.address = json.loads(contact.read_text())["address"]

    def worker(self, **environment):
        """Without a nanny, so that the process is the worker, and stays dead if it is killed."""
        flags = "--nthreads", "1", "--no-nanny", "--local-directory", self._folder
        return self._start("worker", self.address, *flags, **environment)

    def _start(self, *arguments, **environment):
        command = [sys.executable, "-m", "dask", *map(str, arguments), *_QUIET]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
        self.processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@contextmanager
def loopback():
    with TemporaryDirectory() as folder:
        cluster = Loopback(Path(folder))
        try:
            yield cluster
        finally:
            for process in cluster.processes:
                process.kill()
                process.wait()
