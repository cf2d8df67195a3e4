"""The built-in providers. A new one is one file and one row of ADAPTERS."""

import re
from pkgutil import resolve_name

from harness.providers.base import Provider
from harness.providers.presets import PRESETS

ADAPTERS = {
    "openai": "openai:OpenAI",
    "anthropic": "anthropic:Anthropic",
    "azure": "clouds:Azure",
    "bedrock": "clouds:Bedrock",
    "vertex": "clouds:Vertex",
    **dict.fromkeys(PRESETS, "compatible:Compatible"),
    "hf": "local.provider:Local",
}
ALIASES = {
    "google": "gemini",
    "xai": "grok",
    "moonshot": "kimi",
    "llamacpp": "llama.cpp",
    "llama-cpp": "llama.cpp",
}
VENDORS = {
    r"gpt-(?!oss)|chatgpt-|o\d|ft:": "openai",
    "claude-": "anthropic",
    "gemini-": "gemini",
    "grok-": "grok",
    "deepseek-": "deepseek",
    "kimi-": "kimi",
}


def vendor_of(model: str) -> str | None:
    """The provider for a model that is named without one."""
    return next((vendor for start, vendor in VENDORS.items() if re.match(start, model)), None)


def adapter_class(name: str) -> type[Provider]:
    found: type[Provider] = resolve_name(f"harness.providers.{ADAPTERS[name]}")
    return type(name, (found,), {"preset": PRESETS[name]}) if name in PRESETS else found
