"""A webhook on loopback that keeps what is posted to it, and offers one page to be scraped."""

import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, self.server.page)

    def do_POST(self):
        name, posted = self.path[1:].partition("?")[0], json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, body = self.server.answers.get(name, (200, "{}"))
        if status is None:
            # It sends a little at a time, so that no timeout of a single read ends the wait.
            while not self.server.is_closing.wait(0.2):
                self.wfile.write(b"H")
            return
        if name not in self.server.answers:
            self.server.posts[name].append(posted)
        self._answer(status, body)

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """By path, `posts` has what it has taken, and `answers` the status and the body with which it refuses."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.answers, self.is_closing = defaultdict(list), {}, threading.Event()
        self.page = ""
        self.address = f"127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """A sender that is killed breaks its connection."""

    def take(self, name):
        return self.posts.pop(name, [])


@contextmanager
def receiving():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_closing.set()
            server.shutdown()
