import gzip
import json
import re
import threading
import time
import uuid
import zlib
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.fake_api import streams
from tests.fake_api.model import MODEL, WITHOUT_COMPACTION, Model, Reply, model_info, tokens
from tests.fake_api.validation import Refusal, effective

_CLOUD = re.compile(r"/model/(.+)/invoke(-with-response-stream)?$|/models/(.+):(?:rawPredict|streamRawPredict)$")


@dataclass
class Received:
    """A request as it arrived, and what became of its answer."""

    method: str
    target: str
    headers: Message
    raw: bytes
    sent: bytes = b""
    abandoned: threading.Event = field(default_factory=threading.Event)

    @property
    def body(self):
        return json.loads(gzip.decompress(self.raw) if self.headers["content-encoding"] == "gzip" else self.raw)


class FakeApi(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, threads_compact=False):
        """Whether a thread may compact is undocumented, so `threads_compact` gives either behaviour."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.model = Model(threads_compact)
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        self.model.replies.extend(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    def client(self, **options):
        import anthropic

        return anthropic.Anthropic(**self._options(options))

    def async_client(self, **options):
        import anthropic

        return anthropic.AsyncAnthropic(**self._options(options))

    def _options(self, options):
        return {"base_url": self.url, "api_key": "dummy", "max_retries": 0} | options


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        self.received = None
        try:
            super().handle()
        except ConnectionError:
            if self.received:
                self.received.abandoned.set()

    def do_POST(self):
        self.received = Received(self.command, self.requestline.split()[1], self.headers, self._read())
        self.server.requests.append(self.received)
        path = unquote(self.path.partition("?")[0])
        cloud = _CLOUD.search(path)
        if self.command == "POST" and (cloud or path.endswith("/v1/messages")):
            self._messages(cloud)
        elif path == "/v1/messages/count_tokens":
            self._json(200, {"input_tokens": tokens(effective(self.received.body["messages"]))})
        elif path == "/v1/models":
            self._json(200, {"data": [self._model(name) for name in (MODEL, *WITHOUT_COMPACTION)], "has_more": False})
        elif path.startswith("/v1/models/claude-"):
            self._json(200, self._model(path.removeprefix("/v1/models/")))
        else:
            self._json(404, Refusal("Not found", status=404).body)

    do_GET = do_PUT = do_DELETE = do_POST

    def _model(self, name):
        info = model_info(name)
        if "compact-2026-09-04" in self.headers.get("anthropic-beta", ""):
            return info
        return info | {"capabilities": info["capabilities"] | {"compaction": None}}

    def _read(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = b""
        while size := int(self.rfile.readline().strip() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _messages(self, cloud):
        try:
            body = self.received.body
        except ValueError:
            self._json(400, Refusal("The request body is not valid JSON").body)
            return
        betas = re.findall(r"[^,\s]+", ",".join(self.headers.get_all("anthropic-beta", [])))
        if cloud:
            body["model"] = cloud[1] or cloud[3]
        with self.server.lock:
            status, answer, reply = self.server.model.answer(body, betas + body.get("anthropic_beta", []))
        time.sleep(reply.delay)
        if reply.cut_after == 0:
            self.close_connection = True
        elif status == 200 and cloud and cloud[2]:
            self._stream(answer, reply, "application/vnd.amazon.eventstream", streams.bedrock_frame)
        elif status == 200 and body.get("stream"):
            self._stream(answer, reply, "text/event-stream; charset=utf-8", streams.server_sent)
        else:
            if reply.hold:
                reply.hold.wait(30)
            self._json(status, answer, reply)

    def _start(self, status, reply, headers):
        self.send_response(status)
        headers |= {"request-id": f"req_{uuid.uuid4().hex[:20]}"}
        headers |= {"content-encoding": "gzip"} if reply.gzip else {}
        headers |= {"retry-after-ms": "1"} if status >= 429 else {}
        for name, values in (headers | reply.headers).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()

    def _json(self, status, answer, reply=None):
        reply, data = reply or Reply(), json.dumps(answer).encode()
        self.received.sent = data = gzip.compress(data) if reply.gzip else data
        self._start(status, reply, {"content-type": "application/json", "content-length": len(data)})
        self.wfile.write(data)

    def _stream(self, message, reply, content_type, encode):
        self._start(200, reply, {"content-type": content_type, "transfer-encoding": "chunked"})
        packer = zlib.compressobj(wbits=31)
        for number, event in enumerate(streams.events(message), 1):
            data = encode(event)
            self._chunk(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH) if reply.gzip else data)
            if number == reply.cut_after:
                self.close_connection = True
                return
            if reply.hold:
                reply.hold.wait(30)
            time.sleep(reply.pause)
        if reply.gzip:
            self._chunk(packer.flush())
        self._chunk(b"")

    def _chunk(self, data):
        self.received.sent += data
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
