"""A Cloud Storage server on loopback: the part of the JSON API that gcsfs and TensorStore use.

The real clients talk to it, so a folder exists only while it holds an object, nothing is renamed
or appended to, and conditional writes fail as they do in a bucket.
"""

import base64
import functools
import hashlib
import itertools
import json
import os
import re
import tempfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


def new_bucket():
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    _server().buckets[name] = {}
    return f"gs://{name}"


@functools.cache
def _server():
    """Starts the server and points every client at it, for good: they read the settings once."""
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.server_port}"
    os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
    cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    os.environ.setdefault("HF_HOME", os.path.join(cache, "huggingface"))
    os.environ.update(
        STORAGE_EMULATOR_HOST=f"http://{host}",
        TENSORSTORE_GCS_HTTP_URL=f"http://{host}",
        TENSORSTORE_GCS_BACKEND="gcs",
        GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT="false",  # speaks gRPC
        GCSFS_NO_TELEMETRY="1",
        # No client may find the developer's credentials, or ask a metadata server for some.
        NO_GCE_CHECK="true",
        GCE_METADATA_HOST=host,
        GCE_METADATA_ROOT=host,
        GCE_METADATA_IP=host,
        GOOGLE_AUTH_TOKEN_FOR_TESTING="none",
        FSSPEC_GCS_TOKEN="anon",
        CLOUDSDK_CONFIG=server.scratch.name,
        XDG_CACHE_HOME=server.scratch.name,
        no_proxy=",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"])),
    )
    import fsspec.config

    fsspec.config.set_conf_env(fsspec.config.conf)
    return server


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.buckets = {}  # name -> {key -> (generation, bytes)}
        self.uploads = {}
        self.generations = itertools.count(1)
        self.lock = threading.Lock()
        self.scratch = tempfile.TemporaryDirectory()

    def handle_error(self, request, client_address):
        """Tests kill clients in the middle of a request."""


class _HttpError(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def _serve(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            return
        try:
            with self.server.lock:
                status, content, headers = self._route(url.path)
        except _HttpError as error:
            status, headers = error.args[0], {}
            content = b"" if status == 304 else {"error": {"code": status, "message": "refused"}}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _route(self, path):
        found = re.fullmatch(r"(?:/upload|/download)?/storage/v1/b/([^/]+)(/o)?(?:/(.*))?", path)
        if not found or found[1] not in self.server.buckets:
            raise _HttpError(404)
        self.bucket, self.objects = found[1], self.server.buckets[found[1]]
        if path.startswith("/upload"):
            return self._upload(path)
        if not found[2]:
            return 200, {"kind": "storage#bucket", "name": self.bucket}, {}
        if not found[3]:
            return self._list()
        key, *copy = map(unquote, re.split(r"/rewriteTo/b/[^/]+/o/", found[3]))
        if key not in self.objects:
            raise _HttpError(404)
        if copy:
            return 200, {"done": True, "resource": self._store(copy[0], self.objects[key][1])}, {}
        self._check_conditions(key)
        if self.command == "DELETE":
            del self.objects[key]
            return 204, b"", {}
        return self._read(key) if self.query.get("alt") == "media" else (200, self._about(key), {})

    def _check_conditions(self, key):
        generation = str(self.objects.get(key, [0])[0])
        if self.query.get("ifGenerationMatch", generation) != generation:
            raise _HttpError(412)
        if self.query.get("ifGenerationNotMatch") == generation:
            raise _HttpError(304)

    def _about(self, key):
        generation, data = self.objects[key]
        return {
            "kind": "storage#object",
            "bucket": self.bucket,
            "name": key,
            "size": str(len(data)),
            "generation": str(generation),
            "metageneration": "1",
            "md5Hash": base64.b64encode(hashlib.md5(data).digest()).decode(),
            "timeCreated": "2020-01-01T00:00:00.000Z",
            "updated": "2020-01-01T00:00:00.000Z",
        }

    def _read(self, key):
        generation, data = self.objects[key]
        headers = {"x-goog-generation": generation, "x-goog-metageneration": 1}
        wanted = re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", ""))
        if not wanted or not data:
            return 200, data, headers
        start = int(wanted[1]) if wanted[1] else max(0, len(data) - int(wanted[2]))
        part = data[start : int(wanted[2]) + 1 if wanted[1] and wanted[2] else None]
        headers["Content-Range"] = f"bytes {start}-{start + len(part) - 1}/{len(data)}"
        return 206, part, headers

    def _list(self):
        prefix, delimiter = self.query.get("prefix", ""), self.query.get("delimiter")
        first, last = self.query.get("startOffset", ""), self.query.get("endOffset", "\U0010ffff")
        items, folders = [], set()
        for key in sorted(self.objects):
            if key.startswith(prefix) and first <= key < last:
                if delimiter and delimiter in key[len(prefix) :]:
                    folders.add(key[: key.index(delimiter, len(prefix)) + 1])
                else:
                    items.append(self._about(key))
        return 200, {"kind": "storage#objects", "items": items, "prefixes": sorted(folders)}, {}

    def _store(self, key, data):
        self._check_conditions(key)
        self.objects[key] = (next(self.server.generations), bytes(data))
        return self._about(key)

    def _upload(self, path):
        if "upload_id" in self.query:
            return self._continue_upload(self.query["upload_id"])
        if self.query["uploadType"] == "media":
            return 200, self._store(self.query["name"], self.body), {}
        if self.query["uploadType"] == "multipart":
            boundary = re.search(r'boundary="?([^"]+)', self.headers["Content-Type"])[1]
            parts = self.body.split(f"\n--{boundary}".encode())[:2]
            about, data = (part.split(b"\n\n", 1)[1] for part in parts)
            return 200, self._store(json.loads(about)["name"], data), {}
        upload = uuid.uuid4().hex
        self.server.uploads[upload] = (self.query, bytearray())
        return 200, b"", {"Location": f"http://{self.headers['Host']}{path}?upload_id={upload}"}

    def _continue_upload(self, upload):
        self.query, data = self.server.uploads[upload]
        if self.command == "DELETE":
            return 499, b"", {}
        data += self.body
        if self.headers["Content-Range"].endswith(f"/{len(data)}"):
            del self.server.uploads[upload]
            return 200, self._store(self.query["name"], data), {}
        return 308, b"", {"Range": f"bytes=0-{len(data) - 1}"}
