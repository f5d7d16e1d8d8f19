"""A child process that runs one task after another, can be stopped, and ends with its parent."""

import _thread
import multiprocessing
import os
import pickle
import queue
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from latentree.errors import InputError
from latentree.runtime.files import file_error

Task = Callable[[Callable[[Any], None]], Any]  # it is given a function that tells the parent
_STOP = b""


class Ended(NamedTuple):
    """With neither a result nor an error, it was stopped."""

    result: Any = None
    error: InputError | None = None


class Child:
    """`warm_up` names a module and its function, which runs while the child awaits a task."""

    def __init__(self, warm_up: tuple[str, str]) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would copy other threads' locks
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, warm_up), daemon=True)
        self._process.start()
        theirs.close()
        self._sending, self._killed = threading.Lock(), False

    @property
    def is_alive(self) -> bool:
        return not self._killed and self._process.is_alive()

    def start(self, task: Task) -> None:
        self._send(pickle.dumps(task))

    def wait(self, hear: Callable[[Any], None]) -> Ended:
        try:
            while not isinstance(message := self._pipe.recv(), Ended):
                hear(message)
        except (EOFError, OSError):
            died = "The work ended unexpectedly, perhaps for lack of memory. Nothing saved is lost."
            error, self._killed = None if self._killed else InputError(died), True
            return Ended(error=error)
        return message

    def interrupt(self) -> None:
        """As Ctrl-C would, on any system."""
        self._send(_STOP)

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def _send(self, message: bytes) -> None:
        with self._sending, suppress(OSError):  # `wait` tells of a child that has died
            self._pipe.send_bytes(message)


def _serve(pipe: Any, warm_up: tuple[str, str]) -> None:
    """A stop may strike this thread anywhere, so it takes no lock and leaves the pipe to others."""
    tasks, told = queue.SimpleQueue[bytes](), queue.SimpleQueue[bytes]()
    stopping = working = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal working
        if stopping and working:  # the terminal's Ctrl-C is for the parent
            working = False
            raise KeyboardInterrupt

    def listen() -> None:
        nonlocal stopping
        with suppress(EOFError, OSError):
            while True:
                if stopping := (message := pipe.recv_bytes()) == _STOP:
                    _thread.interrupt_main()
                else:
                    tasks.put(message)
        os._exit(0)

    def speak() -> None:
        with suppress(OSError):
            while True:
                pipe.send_bytes(told.get())

    def tell(message: object) -> None:
        told.put(pickle.dumps(message))

    signal.signal(signal.SIGINT, interrupt)
    os.dup2(2, 1)  # standard output is the parent's alone
    for own in (listen, speak):
        threading.Thread(target=own, daemon=True).start()
    getattr(import_module(warm_up[0]), warm_up[1])()
    while True:
        message, ended = tasks.get(), Ended()
        with suppress(KeyboardInterrupt):
            working = True
            if not stopping:
                ended = _run(message, tell)
            working = False
        tell(ended)


def _run(message: bytes, tell: Callable[[Any], None]) -> Ended:
    try:
        return Ended(pickle.loads(message)(tell))
    except InputError as error:
        return Ended(error=InputError(error.message, code=error.code, columns=error.columns))
    except OSError as error:
        return Ended(error=file_error(error))
    except MemoryError:
        return Ended(error=InputError("There is too little memory for that. Use fewer columns."))
    except Exception:
        traceback.print_exc()
        return Ended(error=InputError("Something went wrong. The server's terminal says what."))
