"""How a model marks its thinking off from its answer."""

from typing import Any, NamedTuple

from harness.providers.local.provider import LocalOptions


class ThoughtMarks(NamedTuple):
    """The text that opens and closes a thought."""

    start: str
    end: str
    after_start: str = "\n"
    before_end: str = "\n"
    after_end: str = "\n\n"
    opener: str = ""
    """The token with which the model begins a thought, where `start` is several."""
    no_thought: str = ""
    """What must stand before an answer that has no thought. Such a model thinks unless it is told not to."""

    @property
    def opening(self) -> str:
        return self.start + self.after_start

    @property
    def closing(self) -> str:
        return self.before_end + self.end + self.after_end


GPT_OSS = ThoughtMarks(
    start="<|channel|>analysis<|message|>",
    end="<|end|>",
    after_start="",
    before_end="",
    after_end="<|start|>assistant<|channel|>final<|message|>",
    opener="<|channel|>",
    no_thought="<|channel|>final<|message|>",
)
GEMMA_4 = ThoughtMarks(start="<|channel>thought", end="<channel|>", after_end="", opener="<|channel>")
OWN_MARKS = (GPT_OSS, GEMMA_4)


def marks_of(tokenizer: Any, options: LocalOptions) -> ThoughtMarks:
    """The markers that the user names, or else the model's own, which are known by their tokens."""
    named = ThoughtMarks(options.think_start, options.think_end)
    if options.model_dump(include={"think_start", "think_end"}, exclude_defaults=True):
        return named
    added, template = tokenizer.get_added_vocab(), str(tokenizer.chat_template)
    return next((own for own in OWN_MARKS if own.end in added and own.opener in template), named)
