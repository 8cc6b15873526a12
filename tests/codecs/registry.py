"""A schema registry on loopback that keeps what serialisers register, and gives it back as Confluent's does."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Registry(ThreadingHTTPServer):
    """Use it in a `with`. While `status` is set, it answers every request with that."""

    def __init__(self, login=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.schemas, self.subjects, self.status, self.lookups = [], {}, None, 0
        self.login = login and "Basic " + base64.b64encode(login.encode()).decode()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        if schema not in self.schemas:
            self.schemas.append(schema)
        versions, number = self.subjects.setdefault(subject, []), self.schemas.index(schema) + 1
        if number not in versions:
            versions.append(number)
        return {**schema, "id": number, "subject": subject, "version": versions.index(number) + 1}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if found := re.match(r"/subjects/([^/?]+)", self.path):
            return self.answer(200, self.server.register(unquote(found[1]), schema))
        self.answer(404, {"error_code": 404, "message": "Not Found"})

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.lookups += 1
        if server.status or self.headers["Authorization"] != server.login:
            return self.answer(server.status or 401, {"error_code": server.status or 401, "message": "no"})
        if found := re.fullmatch(r"/schemas/ids/(\d+)", path):
            if not 0 < int(found[1]) <= len(server.schemas):
                return self.answer(404, {"error_code": 40403, "message": "Schema not found"})
            schema = server.schemas[int(found[1]) - 1]
        elif found := re.fullmatch(r"/subjects/([^/]+)/versions/(\d+)", path):
            subject = unquote(found[1])
            schema = server.register(subject, server.schemas[server.subjects[subject][int(found[2]) - 1] - 1])
        else:
            return self.answer(404, {"error_code": 404, "message": "Not Found"})
        if schema.get("schemaType") == "PROTOBUF" and "format=serialized" not in self.path:
            schema = schema | {"schema": 'syntax = "proto3"; // the text form, which only protoc can read'}
        # Confluent's registry leaves out the type of an Avro schema.
        self.answer(200, {key: value for key, value in schema.items() if (key, value) != ("schemaType", "AVRO")})

    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
