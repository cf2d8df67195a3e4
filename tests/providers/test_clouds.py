"""Azure, Bedrock and Vertex on loopback. Every login is an explicit dummy, so no SDK goes looking for one."""

import os
import re

import pytest

import harness
from harness.players.lookup import look_up
from harness.players.ready import ready_players
from tests.support.making import episodes
from tests.support.playing import billed
from tests.support.vendor import KEY, error

TOKEN = "cloud-0123456789abcdef"
BEDROCK = "bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0"
VERTEX = "vertex/claude-haiku-4-5@20251001"
TOKENS = ("AZURE_OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "CLOUDSDK_AUTH_ACCESS_TOKEN")


@pytest.fixture(autouse=True)
def clouds(vendor, monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUD")):
            monkeypatch.delenv(name)
    no_file = str(tmp_path / "missing")
    settings = {
        **dict.fromkeys(TOKENS, TOKEN),
        "AZURE_OPENAI_ENDPOINT": vendor.root,
        "ANTHROPIC_BEDROCK_BASE_URL": vendor.root,
        "ANTHROPIC_VERTEX_BASE_URL": vendor.url,
        "AWS_REGION": "eu-west-1",
        "CLOUD_ML_REGION": "europe-west1",
        "ANTHROPIC_VERTEX_PROJECT_ID": "lab",
        "AWS_ACCESS_KEY_ID": "dummy-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": no_file,
        "AWS_SHARED_CREDENTIALS_FILE": no_file,
        "GOOGLE_APPLICATION_CREDENTIALS": no_file,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


def play(model, **flags):
    return harness.run(model, suite="foldoc", split="easy", limit=2, max_steps=2, progress=False, **flags)


@pytest.mark.parametrize(
    ("model", "direct", "route"),
    [
        ("azure/gpt-6-luna", "gpt-6-luna", "/openai/v1/responses"),
        (BEDROCK, "claude-haiku-4-5", "/model/global.anthropic.claude-haiku-4-5-20251001-v1:0/invoke"),
        (
            VERTEX,
            "claude-haiku-4-5",
            "/v1/projects/lab/locations/europe-west1/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict",
        ),
    ],
)
def test_a_cloud_plays_the_vendors_games_with_its_own_key(model, direct, route, vendor):
    summary = play(model)
    assert summary.spend.usage == billed(vendor)
    assert {path for path, _ in vendor.routes} == {route}
    assert {headers["Authorization"] for headers in vendor.headers} == {f"Bearer {TOKEN}"}
    assert KEY not in str(vendor.headers)
    surcharge = 1.1 if model == VERTEX else 1  # for a region
    assert summary.spend.cost_usd == pytest.approx(surcharge * play(direct, out="direct").spend.cost_usd)
    assert [game.path for game in episodes("runs")] == [game.path for game in episodes("direct")]


@pytest.mark.parametrize("model", [BEDROCK, VERTEX])
def test_a_large_budget_streams(model, vendor):
    if model == BEDROCK:
        pytest.importorskip("boto3")
    summary = play(f"{model}?max_tokens=32000")
    assert vendor.requests[0]["stream"]
    assert (summary.complete, summary.spend.usage) == (True, billed(vendor))


@pytest.mark.parametrize("model", ["azure/gpt-6-luna", BEDROCK, VERTEX])
def test_a_cloud_passes_the_checks_for_every_adapter(model, cli):
    assert cli("provider check", model).status == 0


def test_an_aws_login_signs_what_the_server_receives(vendor, monkeypatch):
    pytest.importorskip("boto3")
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    assert play("bedrock/arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc").complete
    (path, body), headers = vendor.routes[-1], vendor.headers[-1]
    names, signature = re.search(r"SignedHeaders=(\S+), Signature=(\w+)", headers["Authorization"]).groups()
    received = AWSRequest(
        "POST", vendor.root + path, {name: headers[name] for name in names.split(";")}, body
    )
    received.context["timestamp"] = headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials("dummy-id", "dummy-secret"), "bedrock", "eu-west-1")
    assert signature == signer.signature(
        signer.string_to_sign(received, signer.canonical_request(received)), received
    )


def test_a_google_login_is_renewed_and_its_end_stops_the_run(vendor, monkeypatch):
    auth = pytest.importorskip("google.auth")

    class Login:
        token, expired = None, True

        def refresh(self, _):
            if len(vendor.requests) == 2:
                raise auth.exceptions.RefreshError("Reauthentication is needed")
            self.token = f"token-{len(vendor.requests)}"

    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    monkeypatch.setattr(auth, "default", lambda **_: (Login(), None))
    summary = play(VERTEX, concurrency=1)
    assert [headers["Authorization"] for headers in vendor.headers] == ["Bearer token-0", "Bearer token-1"]
    assert "Log in again" in summary.notes[0]
    assert summary.spend.lost_calls == 0


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("azure/m", "AZURE_OPENAI_ENDPOINT"),
        ("azure/m", "AZURE_OPENAI_API_KEY"),
        (BEDROCK, "AWS_REGION"),
        (VERTEX, "CLOUD_ML_REGION"),
        (VERTEX, "ANTHROPIC_VERTEX_PROJECT_ID"),
    ],
)
def test_a_missing_setting_is_named(model, variable, monkeypatch):
    monkeypatch.delenv(variable)
    with pytest.raises(harness.InputError, match=variable):
        play(model)


def test_a_broken_login_is_named_before_any_call(monkeypatch):
    pytest.importorskip("google.auth")
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    with pytest.raises(harness.InputError, match="gcloud auth"):
        play(VERTEX)


def test_an_unknown_deployment_stops_the_run(vendor):
    vendor.fault = lambda *_: error(404, "The API deployment does not exist", code="DeploymentNotFound")
    with pytest.raises(harness.InputError, match="Check --model"):
        play("azure/typo")


@pytest.mark.parametrize(
    "path", ["", "/", "/openai/v1/", "/openai/deployments/m/chat/completions?api-version=1"]
)
def test_azures_endpoint_may_be_given_as_the_portal_shows_it(path, vendor, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", vendor.root + path)
    [player] = ready_players([look_up("azure/m")], {}, {})
    assert player.info.endpoint == f"{vendor.root}/openai/v1"
