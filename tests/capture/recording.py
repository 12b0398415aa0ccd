"""What the tests of the recorder share: a call, a log reader, and a placeholder for the dashboard's API."""

import gzip
import json
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fake_api import MODEL


def question(text="Hello", **more):
    return {"model": MODEL, "max_tokens": 100, "messages": [{"role": "user", "content": text}]} | more


def read_log(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def warnings_in(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "compactview.capture"]


def run_python(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stored, self.requests = [], []
        self.status = lambda records: 200
        self.answer = json.dumps({"added": 1, "duplicates": 0, "problems": []})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["content-length"])))
        records = [json.loads(line) for line in body.splitlines()]
        self.server.requests.append((self.path, self.headers))
        if (status := self.server.status(records)) is None:
            return
        if status == 200:
            self.server.stored += records
        self.send_response(status)
        self.end_headers()
        self.wfile.write(self.server.answer.encode())
