"""A child that is stopped or fails still ends its task in good order."""

import time

from latentree.runtime.processes import Child, Ended

LONG = bytes(1_000_000)  # more than a pipe holds


def chatter(tell):
    for _ in range(20):
        tell(LONG)
    while True:
        time.sleep(0.01)


def fail(tell):
    raise PermissionError(13, "Permission denied", "models")


def test_a_stop_cuts_no_message_in_two_and_the_next_task_runs():
    child, heard = Child(("gc", "collect")), []

    def hear(message):
        heard.append(message)
        child.interrupt()

    try:
        child.start(chatter)
        assert child.wait(hear) == Ended()
        assert set(heard) == {LONG}
        child.start(fail)
        assert child.wait(hear).error.message == "Cannot use models: Permission denied."
    finally:
        child.kill()
