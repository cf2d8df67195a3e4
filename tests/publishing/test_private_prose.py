"""Nothing private is published from a prompt, a system message, a reply or a thought."""

import gzip
from pathlib import Path

from tests.support.making import make_suite
from tests.support.vendor import choose

OWN_KEY, GATEWAY_KEY = "9f8e7d6c5b4a39281706f5e4", "sk-gw-0a1b2c3d4e5f6a7b8c9d0e1f"
PLACES = ("10.2.3.4", "gpu7.corp", "llm.acme.example", "/home/ann")
PAGES = ["localhost", "127.0.0.1", "http://x.lan/a", "/home/bob", "End"]


def all_text(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return b"".join(
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    ).decode()


def test_keys_reach_no_file_and_places_no_published_one(vendor, cli, monkeypatch):
    monkeypatch.setenv("BILLING_TOKEN", OWN_KEY)
    private = (
        f"{OWN_KEY} {GATEWAY_KEY} via 10.2.3.4:81, gpu7.corp and https://llm.acme.example/v1 in /home/ann/x."
    )
    Path("system.txt").write_text(private)
    Path("prompt.txt").write_text(f"{private}\nTarget: {{target}}\n{{links}}\nThink. {{reasoning}} Choose.")
    vendor.answer = lambda prompt, schema: choose(prompt, schema) if schema else f"Routed by {private}"
    make_suite(
        "ring", {a: [b] for a, b in zip(PAGES, [*PAGES[1:], PAGES[0]], strict=True)}, [("End", "/home/bob")]
    )

    assert (
        cli("run -m gpt-5-mini --suite ring --answer title --system system.txt --prompt prompt.txt").status
        == 0
    )
    assert cli("leaderboard runs --out site").status == 0
    assert cli("verify runs").status == cli("verify site --suite ring").status == 0
    stored, published = all_text("runs") + cli("show runs --prompts").out, all_text("site")
    assert "Routed by" in published and all(place in stored for place in PLACES)
    assert not any(key in stored + published for key in (OWN_KEY, GATEWAY_KEY))
    assert [place for place in PLACES if place in published] == []
