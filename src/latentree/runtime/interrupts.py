"""A first Ctrl-C only stops a search, so that its best result can be kept. The job ends later."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, current_thread, main_thread

CTRL_C = "Ctrl-C"
interrupt_name = ContextVar("interrupt_name", default=CTRL_C)  # as a reason why a run was cut short
_interrupted: ContextVar[Event | None] = ContextVar("interrupted", default=None)


@contextmanager
def deferring_interrupt() -> Iterator[None]:
    """A Ctrl-C that a search took in meanwhile is raised again when the block ends."""
    token = _interrupted.set(Event())
    try:
        yield
        raise_if_interrupted()
    finally:
        _interrupted.reset(token)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For saving what took long to find. A Ctrl-C meanwhile is deferred."""
    if current_thread() is not main_thread():  # no other hears one
        yield
        return
    usual = signal.signal(signal.SIGINT, lambda number, frame: defer_interrupt())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def defer_interrupt() -> None:
    if event := _interrupted.get():
        event.set()


def was_interrupted() -> bool:
    event = _interrupted.get()
    return event is not None and event.is_set()


def raise_if_interrupted() -> None:
    if was_interrupted():
        raise KeyboardInterrupt
