"""Drive Firefox by Marionette, its own protocol for WebDriver: JSON over a socket."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # WebDriver's key for a reference to one
ENTER, ESCAPE = "\ue006", "\ue00c"
PATIENCE = 60  # seconds


def eventually(look):
    """What `look` gives, once that is anything."""
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.05)
    return seen


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.send("NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        element = self.send("FindElement", using="css selector", value=selector)
        self.send("ElementClick", id=element[ELEMENT])

    def choose(self, selector, path):
        element = self.send("FindElement", using="css selector", value=selector)
        self.send("ElementSendKeys", id=element[ELEMENT], text=str(path))

    def type(self, keys):
        strokes = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


@contextmanager
def launched(program, folder):
    """Headless, with a new profile in the folder, where its downloads go too."""
    preferences = {"marionette.port": 0, "browser.download.folderList": 2}
    preferences["browser.download.dir"] = str(folder)
    lines = [f"user_pref({json.dumps(n)}, {json.dumps(own)});\n" for n, own in preferences.items()]
    (profile := folder / "profile").mkdir()
    (profile / "user.js").write_text("".join(lines))
    command = program, "--headless", "--marionette", "--no-remote", "--profile", profile
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = int(eventually(lambda: told.exists() and told.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
