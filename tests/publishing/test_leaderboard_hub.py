import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness.publishing.privacy import public_record
from tests.support.boards import contents, copies, played, run_of  # noqa: F401
from tests.support.making import episodes

pytestmark = pytest.mark.usefixtures("copies")
TOKEN = "hf_test0123456789"


class Hub(BaseHTTPRequestHandler):
    """The calls of one commit. As on the Hub, gzip files go through large-file storage."""

    def do_GET(self):
        assert self.path.startswith("/api/datasets/ann/race/tree/main")
        self.reply([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in self.server.files])

    def do_PUT(self):
        body = self.body()
        self.server.large[hashlib.sha256(body).hexdigest()] = body
        self.reply({})

    def do_POST(self):
        body, root = self.body(), self.server.root
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply({"error": "Invalid credentials"}, 401)
        elif self.path == "/api/repos/create":
            assert json.loads(body)["type"] == "dataset"
            self.reply({"url": f"{root}/datasets/ann/race"})
        elif self.path == "/api/validate-yaml":
            self.reply({})
        elif self.path == "/api/datasets/ann/race/preupload/main":
            modes = {
                f["path"]: "lfs" if f["path"].endswith(".gz") else "regular"
                for f in json.loads(body)["files"]
            }
            self.reply(
                {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]}
            )
        elif self.path.endswith("/info/lfs/objects/batch"):
            actions = {"actions": {"upload": {"href": f"{root}/large"}}}
            self.reply(
                {"transfer": "basic", "objects": [each | actions for each in json.loads(body)["objects"]]}
            )
        else:
            assert self.path == "/api/datasets/ann/race/commit/main"
            for line in map(json.loads, body.splitlines()):
                kind, value = line["key"], line["value"]
                if kind == "deletedFile":
                    del self.server.files[value["path"]]
                elif kind != "header":
                    sent = (
                        base64.b64decode(value["content"])
                        if kind == "file"
                        else self.server.large[value["oid"]]
                    )
                    self.server.files[value["path"]] = sent
            self.reply({"commitUrl": f"{root}/datasets/ann/race/commit/1", "commitOid": "1"})

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def reply(self, value, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    from huggingface_hub import constants

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.files, server.large = f"http://127.0.0.1:{server.server_port}", {}, {}
        monkeypatch.setenv("HF_ENDPOINT", server.root)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr(constants, "ENDPOINT", server.root)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_upload_is_the_board_and_nothing_else(cli, hub):
    hub.files |= {"data/games-old-0123456789abcdef.jsonl.gz": b"stale", "LICENSE": b"theirs"}
    Path("new").mkdir()
    Path("new/.env").write_text("secret")
    status, _, err = cli("leaderboard --out new --push-to-hub ann/race", run_of("oracle"))
    assert status == 0 and f"Uploaded to {hub.root}/datasets/ann/race" in err
    Path("new/.env").unlink()
    assert hub.files == contents("new") | {"LICENSE": b"theirs"}


def test_a_refused_upload_keeps_the_folder(cli, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_wrong0123456789")
    status, _, err = cli("leaderboard --out new --push-to-hub ann/race", run_of("oracle"))
    assert status == 1 and "the upload failed" in err and Path("new/leaderboard.json").exists()


def test_a_bad_name_or_no_token_stops_before_any_work(cli, hub, monkeypatch):
    assert "USER/NAME" in cli("leaderboard runs --out new --push-to-hub a/b/c").err
    monkeypatch.delenv("HF_TOKEN")
    status, _, err = cli("leaderboard runs --out new --push-to-hub ann/race")
    assert status == 2 and "HF_TOKEN" in err and not Path("new").exists()


def test_datasets_opens_the_folder(hub, monkeypatch, tmp_path):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)

    def opened(*name):
        return datasets.load_dataset("site", *name, split="train", cache_dir=str(tmp_path / "cache"))

    games = opened()
    ours = [game for game in games if game["model"] == "gpt-5-mini"]
    assert len(games) == 48
    for row, episode in zip(ours, episodes(run_of("gpt")), strict=True):
        assert public_record(episode).model_dump(mode="json").items() <= row.items()
    assert [len(opened(name)) for name in ("results", "tasks", "probes")] == [4, 12, 8]
