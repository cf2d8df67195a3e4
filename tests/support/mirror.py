"""A loopback server for HARNESS_MIRROR. It serves ranges, answers as the Hub does, and breaks off on demand."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "0123456789abcdef0123456789abcdef01234567"


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # by address
        self.cuts = {}  # by address: the byte at which every reply breaks off
        self.requests = []  # the address and the headers of each GET

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add_dataset(self, repository, files):
        siblings = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
        about = {"id": repository, "sha": COMMIT, "siblings": siblings}
        self.files[f"https://huggingface.co/api/datasets/{repository}"] = json.dumps(about).encode()
        tree = [
            {"type": "file", "path": name, "size": len(data), "oid": COMMIT} for name, data in files.items()
        ]
        self.files[f"https://huggingface.co/api/datasets/{repository}/tree/{COMMIT}"] = json.dumps(
            tree
        ).encode()
        for name, content in files.items():
            self.files[dataset_file(repository, name)] = content

    def ranges(self, address):
        return [headers["Range"] for asked, headers in self.requests if asked == address]


def dataset_file(repository, name):
    return f"https://huggingface.co/datasets/{repository}/resolve/{COMMIT}/{name}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = "https:/" + self.path.partition("?")[0].replace("/resolve/main/", f"/resolve/{COMMIT}/")
        if self.command == "GET":
            self.server.requests.append((address, self.headers))
        content = self.server.files.get(address)
        if content is None:
            self.send_error(404)
            return
        version = f'"{hashlib.sha256(content).hexdigest()}"'
        ranged = self.headers["Range"] and self.headers.get("If-Range", version) == version
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if ranged else 0
        self.send_response(206 if ranged else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", version)
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[start : self.server.cuts.get(address)])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
