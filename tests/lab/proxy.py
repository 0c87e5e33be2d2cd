"""Stands between the collection and the lab's API server, and spoils the requests that a test chooses."""

import http.client
import http.server
import json
import threading
from contextlib import contextmanager

GONE = "gone"


@contextmanager
def proxy(cluster, spoil):
    """Yields its address. `spoil` takes a method and a path, and returns a status, GONE, or None to pass them on."""
    turn = threading.Lock()

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with turn:
                status = spoil(self.command, self.path)
            if status == GONE:
                return
            text = json.dumps({"kind": "Status", "message": "spoiled by the lab"}).encode()
            if not status:
                server = http.client.HTTPSConnection(
                    cluster.url.removeprefix("https://"), context=cluster.tls, timeout=60
                )
                server.request(self.command, self.path, body, dict(self.headers))
                response = server.getresponse()
                status, text = response.status, response.read()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            if status == http.HTTPStatus.TOO_MANY_REQUESTS:
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_PATCH = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
