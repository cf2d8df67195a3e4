"""The OpenAI-compatible servers that have a name. A new one is one row."""

from typing import Any, NamedTuple

from harness.providers.question import Dialect
from harness.records import Constraint

# These compile any enum themselves, and never show it to the model.
GRAMMAR = Dialect(enum_values=10_000, enum_characters=500_000, in_prompt=False)


class Preset(NamedTuple):
    """A server's address, and how it differs from the others."""

    base_url: str | None
    key_variable: str
    price_list: str | None = None
    constraint: Constraint = "json_schema"
    dialect: Dialect = Dialect()
    self_hosted: bool = False
    """The key is optional, and goes to whichever server the user names."""
    reports_cost: bool = False
    budget_field: str = "max_tokens"
    extra_body: dict[str, Any] | None = None
    reasoning_flag: str | None = None
    """The server's flag without which a schema leaves a model no room to think."""
    has_thinking_switch: bool = False
    """It turns thinking off by a field `thinking`, and takes no effort `none`."""


PRESETS = {
    "gemini": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "google",
        dialect=Dialect(many_numbers="range"),
    ),
    "grok": Preset("https://api.x.ai/v1", "XAI_API_KEY", "x-ai", budget_field="max_completion_tokens"),
    "deepseek": Preset(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek", "json_object", has_thinking_switch=True
    ),
    "kimi": Preset("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", "moonshotai", has_thinking_switch=True),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "openrouter",
        reports_cost=True,
        extra_body={"provider": {"require_parameters": True}},  # or an upstream may drop the schema
    ),
    "hf-inference": Preset("https://router.huggingface.co/v1", "HF_TOKEN"),
    "vllm": Preset(
        "http://localhost:8000/v1",
        "VLLM_API_KEY",
        dialect=GRAMMAR,
        self_hosted=True,
        reasoning_flag="--reasoning-parser",
    ),
    "sglang": Preset(
        "http://localhost:30000/v1",
        "SGLANG_API_KEY",
        dialect=GRAMMAR,
        self_hosted=True,
        reasoning_flag="--reasoning-parser",
    ),
    "llama.cpp": Preset(
        "http://localhost:8080/v1",
        "LLAMA_API_KEY",
        dialect=GRAMMAR._replace(many_numbers="range"),
        self_hosted=True,
    ),
    "ollama": Preset(
        "http://localhost:11434/v1",
        "OLLAMA_API_KEY",
        extra_body={"truncate": False, "shift": False},  # or it drops what does not fit
        dialect=GRAMMAR._replace(many_numbers="range"),
        self_hosted=True,
    ),
    "openai-compatible": Preset(
        None, "OPENAI_COMPATIBLE_API_KEY", dialect=Dialect(1000, 15_000), self_hosted=True
    ),
}
