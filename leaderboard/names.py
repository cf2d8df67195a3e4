"""The settings of a run as one flat table, and short names made of those that vary among some runs."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.records import Header

PROMPT_NAME = re.compile(r"[?&]prompt=([^&]*)")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
SYSTEM_NAME = re.compile(r"[?&]system=([^&]*)")
PLAIN_WORD = re.compile(r"[a-z][\w.-]*", re.IGNORECASE)
# What stands before a model's own name and may go unsaid. Any other beginning may name a user's code.
# It is not read from the providers, since a new one would then change the pages of published boards.
BUILT_IN_PROVIDER = re.compile(
    r"anthropic|azure|bedrock|deepseek|gemini|google|grok|hf|hf-inference|kimi|llama-cpp|llama\.cpp|"
    r"llamacpp|moonshot|ollama|openai|openai-compatible|openrouter|sglang|vertex|vllm|xai"
)


def flat_settings(run: Header) -> dict[str, Any]:
    """A run's settings, by the names that a study file uses. `model` is the label without its options."""
    label, player, rules = run.label, run.player, getattr(run, "rules", None)
    named = PROMPT_NAME.search(label)
    prompt = {} if player.prompt is None else {"prompt": named[1] if named else "default"}
    if player.system and (system := SYSTEM_NAME.search(label)):
        prompt["system"] = system[1]
    by_rule = rules.model_dump(exclude={"version"}) | {"max_links": rules.max_links or "all"} if rules else {}
    by_rule.pop("text_hash", None)  # It follows from the suite.
    ours = {**prompt, "suite": run.suite, **by_rule, "seed": run.seed}
    options = {
        f"option_{name}" if name == "model" or name in ours else name: value
        for name, value in player.settings.items()
    }
    return {"model": label.partition("?")[0], **options, **ours}


def varied(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """The settings in which two runs of one model differ, or two models that both have the setting."""
    names = dict.fromkeys(name for run in runs for name in run if name != "model")
    return [
        name
        for name in names
        if len({spelled(run[name]) for run in runs if name in run}) > 1
        or any(name in a and name not in b and a["model"] == b["model"] for a in runs for b in runs)
    ]


def short_names(runs: Sequence[Mapping[str, Any]]) -> list[str]:
    """A name for each run, such as "gpt-5-mini low step-by-step". No two are alike."""
    ends = [without_provider(model) for model in {run["model"] for run in runs}]
    shown = varied(runs)
    names = []
    for run in runs:
        end = without_provider(run["model"])
        words = [_word(name, run[name]) for name in shown if run.get(name) is not None]
        names.append(" ".join([end if ends.count(end) == 1 else run["model"], *words]))
    return [
        f"{name} #{names[: n + 1].count(name)}" if names.count(name) > 1 else name
        for n, name in enumerate(names)
    ]


def without_provider(label: str) -> str:
    """A label without a built-in provider and the model's owner. A user's own player or provider keeps its name."""
    return re.sub(r"^[^?( ]*/", "", label) if BUILT_IN_PROVIDER.fullmatch(label.partition("/")[0]) else label


def _word(name: str, value: Any) -> str:
    """A setting in a short name. A word speaks for itself. A number or a hash does not."""
    is_word = isinstance(value, str) and PLAIN_WORD.fullmatch(value) and value != "all"
    return value if is_word and name not in ("revision", "graph") else f"{name}={spelled(value)}"


def value_order(value: Any) -> tuple[int, float, str]:
    """A key that sorts a setting's values: the default, then numbers and efforts from the least, then the rest."""
    if value is None or value == "default":
        return 0, 0, ""
    if isinstance(value, int | float):
        return 1, value, ""
    return (1, EFFORTS.index(value), "") if value in EFFORTS else (2, 0, spelled(value))


def spelled(value: Any) -> str:
    if value is None:
        return "default"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
