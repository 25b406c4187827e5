"""`baserate app` as a process of its own, on a free loopback port."""

import http.client
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

EXAMPLES = Path(__file__).parents[2] / "examples"


class Served:
    """`folder` is its working, home and temporary folder, so whatever it leaves behind is there."""

    def __init__(self, folder, *arguments):
        self.folder = folder
        self.process = subprocess.Popen(
            [sys.executable, "-m", "baserate", "app", "--no-browser", *arguments],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder), "HOME": str(folder), "LC_ALL": "C.UTF-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()
        self.port, self.query = urlsplit(self.address).port, "?" + urlsplit(self.address).query

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.said = self.process.communicate(timeout=30)[1]
        finally:
            self.process.kill()
        assert "Traceback" not in self.said

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        names = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, names)
        return connection.getresponse()

    def start(self, wanted, options=(), content=b"", command="evaluate", name="study.csv", language="en"):
        """`options` has pairs of a flag and a value."""
        head = {"wanted": wanted, "command": command, "options": list(options), "language": language, "name": name}
        return self.send("/answer" + self.query, json.dumps(head).encode() + b"\n" + content)

    def ask(self, *arguments, **keywords):
        return json.loads(self.start(*arguments, **keywords).read().splitlines()[-1])
