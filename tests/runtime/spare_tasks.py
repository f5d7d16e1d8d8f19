"""Tasks for a spare process, in a module that is quick to import."""

import os
import time

from latentree.runtime.spares import pool

PATIENCE = 20  # seconds, reached only where a test fails


def chatter(workers):
    print("not a reply", flush=True)
    return os.getpid()


def ready_spares():
    return len(pool._ready)


def fail(workers):
    raise ZeroDivisionError


def die(workers):
    os._exit(1)


def wait_for_stop(began, workers):
    began.touch()
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if workers.stopped and workers.stop[0]:
            began.with_name("stopped").touch()
            return "stopped"
        time.sleep(0.002)
    return "never stopped"
