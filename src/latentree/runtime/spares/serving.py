"""What runs in one of the `Spares`."""

import os
import pickle
import queue
import signal
import sys
import threading

from latentree.runtime.release import release
from latentree.runtime.threads import Workers

IDLE_SECONDS = 30  # after which it ends. Until then, the next fit finds it ready


def serve() -> None:
    """Run tasks until one fails or the input ends, which also stops the one in hand."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal's Ctrl-C is for the parent
    replies, workers = os.fdopen(os.dup(1), "wb"), Workers()
    os.dup2(2, 1)
    asked: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                asked.put(pickle.load(sys.stdin.buffer))
        finally:
            workers.halt("its parent")
            asked.put(b"")

    def reply(outcome: object) -> None:
        pickle.dump(outcome, replies)
        replies.flush()

    threading.Thread(target=listen, daemon=True).start()
    try:
        pickle.loads(asked.get())()
        reply(release())
        while task := asked.get(timeout=IDLE_SECONDS):
            reply(pickle.loads(task)(workers))
    finally:
        os._exit(0)
