"""An OAuth token endpoint on loopback, under TLS. Its tokens are unsigned JWTs, whose user is the client's id."""

import json
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from tests.support.secured import PASSWORD


def jwt(claims):
    parts = (urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({"alg": "none"}, claims))
    return ".".join([*parts, ""])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        client, _, secret = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().partition(":")
        valid = secret == PASSWORD and form == {"grant_type": ["client_credentials"], "scope": ["kafka"]}
        self.send_response(503 if self.server.away else 200 if valid else 401)
        self.end_headers()
        if valid and not self.server.away:
            token = jwt({"sub": client, "iat": time.time() - 1, "exp": time.time() + self.server.life})
            self.server.issued.append(token)
            self.wfile.write(json.dumps({"access_token": token, "expires_in": self.server.life}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def token_endpoint(files):
    """Set its `life` in seconds, or `away`. `issued` lists its tokens."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(files / "server.pem", files / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.life, server.away, server.issued = 3600, False, []
        server.keys = {"token_url": f"https://127.0.0.1:{server.server_port}/token", "scope": "kafka"}
        server.keys["token_ca_file"] = str(files / "ca.pem")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
