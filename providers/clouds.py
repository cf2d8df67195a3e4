"""The vendors' models on Azure, Amazon Bedrock and Google's Vertex AI. The SDKs' own clients route and sign."""

import asyncio
import os
from abc import abstractmethod
from typing import Any, ClassVar
from urllib.parse import urlsplit

from harness.errors import InputError, require
from harness.providers.anthropic import Anthropic, AnthropicOptions
from harness.providers.hosted import JSON, check_url
from harness.providers.openai import OpenAI, OpenAIOptions, client_for_other_host
from harness.providers.question import Question

VERTEX_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class Azure(OpenAI):
    """OpenAI's models on Azure. The model is the name of a deployment."""

    key_variable = "AZURE_OPENAI_API_KEY"
    price_list = "azure"
    models_path = None  # That route lists what could be deployed, and not what is.
    negotiable: ClassVar[dict[str, str]] = {
        "include": r"(?i)\binclude\b|encrypted.content.{0,9}not supported"
    }

    def __init__(self, model: str, options: OpenAIOptions, base_url: str | None = None) -> None:
        url = base_url or _setting("Azure", "AZURE_OPENAI_ENDPOINT", "https://NAME.openai.azure.com")
        parts = urlsplit(check_url(url))
        if not parts.path.rstrip("/").endswith("/v1"):  # The portal shows the bare host, or a whole route.
            path = f"{parts.path.partition('/openai')[0].rstrip('/')}/openai/v1"
            url = parts._replace(path=path, query="").geturl()
        super().__init__(model, options, url)
        if os.getenv("AZURE_OPENAI_AD_TOKEN") and not os.getenv("AZURE_OPENAI_API_KEY"):
            self.key_variable = "AZURE_OPENAI_AD_TOKEN"

    def connect(self) -> Any:
        return client_for_other_host(self, self.key)

    def request(self, question: Question, schema: JSON | None) -> JSON:
        request = super().request(question, schema)
        if question.goes_on and "include" not in self.disputed:  # Unlike OpenAI, Azure may have to be asked.
            request["include"] = ["reasoning.encrypted_content"]
        return request

    def lookup_path(self) -> str | None:
        return "/models"


class CloudClaude(Anthropic):
    """Claude on a cloud. It uses the token in `key_variable` if there is one, and else the cloud's usual login."""

    models_path = None
    how_to_log_in: str

    def __init__(self, model: str, options: AnthropicOptions, base_url: str) -> None:
        super().__init__(model, options, base_url)
        variable = type(self).key_variable
        self.key_variable = variable if os.getenv(variable or "") else None
        self.credentials: Any = None

    async def open(self) -> None:
        if not self.key_variable:
            try:
                self.credentials = await asyncio.to_thread(self.find_credentials)
            except Exception as error:
                cause = str(error).rstrip(".")
                raise InputError(f"{self.model} has no credentials ({cause}). {self.how_to_log_in}") from None
        await super().open()

    @abstractmethod
    def find_credentials(self) -> Any:
        """The cloud's credentials. Raises if the user is not logged in."""

    def lookup_path(self) -> str | None:
        return None


class Bedrock(CloudClaude):
    key_variable: str | None = "AWS_BEARER_TOKEN_BEDROCK"
    price_list = "aws"
    how_to_log_in = "Set AWS_BEARER_TOKEN_BEDROCK, or log in as for the aws command."

    def __init__(self, model: str, options: AnthropicOptions, base_url: str | None = None) -> None:
        default = os.getenv("AWS_DEFAULT_REGION")
        self._region = _setting("Bedrock", "AWS_REGION", "us-east-1", default)
        url = base_url or os.getenv("ANTHROPIC_BEDROCK_BASE_URL")
        super().__init__(model, options, url or f"https://bedrock-runtime.{self._region}.amazonaws.com")

    def check_key(self) -> None:
        super().check_key()
        if self.streams or not self.key_variable:
            require("cloud", "boto3")

    def find_credentials(self) -> Any:
        import boto3

        if (credentials := boto3.Session(region_name=self._region).get_credentials()) is None:
            raise LookupError("none were found")
        return credentials.get_frozen_credentials()

    def connect(self) -> Any:
        import anthropic

        # The SDK finds the login again by itself, so that it can renew one that expires.
        client = anthropic.AsyncAnthropicBedrock(aws_region=self._region, **self.client_settings(anthropic))
        # The SDK would take an empty variable for a token.
        client.api_key = self.key if self.key_variable else None
        return client


class Vertex(CloudClaude):
    key_variable: str | None = "CLOUDSDK_AUTH_ACCESS_TOKEN"
    price_list = "google"
    how_to_log_in = "Run `gcloud auth application-default login`, or set CLOUDSDK_AUTH_ACCESS_TOKEN."

    def __init__(self, model: str, options: AnthropicOptions, base_url: str | None = None) -> None:
        self._region = _setting("Vertex", "CLOUD_ML_REGION", "global")
        host = VERTEX_HOSTS.get(self._region, f"{self._region}-aiplatform")
        url = base_url or os.getenv("ANTHROPIC_VERTEX_BASE_URL")
        super().__init__(model, options, url or f"https://{host}.googleapis.com/v1")
        self.surcharge = 1.0 if self._region == "global" else 1.1

    @property
    def _project(self) -> str:
        return _setting(
            "Vertex", "ANTHROPIC_VERTEX_PROJECT_ID", "my-project", os.getenv("GOOGLE_CLOUD_PROJECT")
        )

    def check_key(self) -> None:
        super().check_key()
        _ = self._project
        if not self.key_variable:
            require("cloud", "google", "google.auth")

    def find_credentials(self) -> Any:
        import google.auth

        return google.auth.default(scopes=[GOOGLE_SCOPE])[0]

    def connect(self) -> Any:
        import anthropic

        return anthropic.AsyncAnthropicVertex(
            region=self._region,
            project_id=self._project,
            access_token=self.key if self.key_variable else None,
            credentials=self.credentials,
            **self.client_settings(anthropic),
        )


def _setting(cloud: str, variable: str, example: str, default: str | None = None) -> str:
    if value := os.getenv(variable, "").strip() or default:
        return value
    raise InputError(f"{cloud} needs {variable}. Set it to a value such as {example}.")
