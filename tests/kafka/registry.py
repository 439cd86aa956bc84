"""A stand-in for the Schema Registry on loopback, and Avro framed for it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from urllib.parse import parse_qs
from uuid import UUID

from fastavro import parse_schema, schemaless_writer

GUID = UUID(int=7)
_TIME = {"type": "long", "logicalType": "timestamp-millis"}


def _record(name, **fields):
    listed = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


_USER = _record("User", region="string")
SCHEMAS = {
    1: _record("Prediction", id="string", score="double", time=["null", _TIME], user="User"),
    2: _record("Label", id="string", label="int"),
}
_ANSWERS = {
    "/schemas/ids/1": {
        "schema": json.dumps(SCHEMAS[1]),
        "references": [{"name": "User", "subject": "user", "version": 1}],
    },
    "/schemas/ids/2": {"schema": json.dumps(SCHEMAS[2])},
    "/schemas/ids/3": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/5": {"schema": "message Label {}", "schemaType": "PROTOBUF"},
    f"/schemas/guids/{GUID}": {"schema": json.dumps(SCHEMAS[2])},
    "/subjects/user/versions/1": {
        "schema": json.dumps(_USER),
        "subject": "user",
        "version": 1,
        "id": 4,
    },
}


def avro(schema_id, row):
    payload, named = BytesIO(), {}
    parse_schema(_USER, named)
    schemaless_writer(payload, parse_schema(SCHEMAS[schema_id], named), row)
    return framed(schema_id, payload.getvalue())


def framed(schema_id, payload):
    return b"\0" + schema_id.to_bytes(4) + payload


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # A status to answer with, or 0 to hang up.
        self.failure = None
        # Confluent Platform has them from version 8.
        self.has_guids = True
        # Schemas in another context, by path and subject.
        self.in_context = {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, (path, _, query) = self.server, self.path.partition("?")
        (subject,) = parse_qs(query).get("subject", [None])
        found = server.in_context.get((path, subject)) or _ANSWERS.get(path)
        folder, _, last = path.rpartition("/")
        if server.failure:
            self.send_error(server.failure)
        elif server.failure == 0:
            return
        elif (folder == "/schemas/ids" and int(last) >= 1 << 31) or (
            folder == "/schemas/guids" and not server.has_guids
        ):
            self._answer(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        elif found:
            self._answer(200, found)
        else:
            self._answer(404, {"error_code": 40403, "message": "Schema not found"})

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
