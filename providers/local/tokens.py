"""Text to tokens. A title that spells a control token, such as `<|im_end|>`, stays text."""

import re
from functools import lru_cache
from typing import Any

ESCAPE = "\ufdd0"  # Unicode keeps this code point for a program's own use.
TAG = re.compile(r"<.+>|\[.+\]")


def as_text(tokenizer: Any, text: str, keep_tags: bool = False) -> str:
    """The text with its control tokens escaped, so that `encode` spells them out."""
    return _controls(tokenizer, not keep_tags).sub(lambda token: token[0][0] + ESCAPE + token[0][1:], text)


def encode(tokenizer: Any, text: str, add_special_tokens: bool = False) -> list[int]:
    """The tokens of a text, parts of which may come from `as_text`."""
    if ESCAPE not in text:
        return list(tokenizer.encode(text, add_special_tokens=add_special_tokens))
    tokens = []
    for part in _controls(tokenizer, True).split(text):
        tokens += _spelled_out(tokenizer, part) if ESCAPE in part else encode(tokenizer, part)
    # Any text shows what the tokenizer puts around one.
    bare, wrapped = encode(tokenizer, "a"), encode(tokenizer, "a", add_special_tokens)
    start = wrapped.index(bare[0])
    return wrapped[:start] + tokens + wrapped[start + len(bare) :]


def _spelled_out(tokenizer: Any, text: str) -> list[int]:
    tokens = tokenizer.encode(text.replace(ESCAPE, ""), add_special_tokens=False, split_special_tokens=True)
    # That setting passes over tags, and over a token that is also in the plain vocabulary.
    if any(map(_controls(tokenizer, True).fullmatch, tokenizer.convert_ids_to_tokens(tokens))):
        return [token for piece in text.split(ESCAPE) for token in encode(tokenizer, piece)]
    return list(tokens)


@lru_cache(maxsize=4)
def _controls(tokenizer: Any, with_tags: bool) -> re.Pattern[str]:
    """A pattern for the special tokens. Tags such as Qwen's `<think>` act alike, but are not listed as special."""
    added = tokenizer.added_tokens_decoder.values()
    texts = [each.content for each in added if each.special or (with_tags and TAG.fullmatch(each.content))]
    longest_first = sorted(filter(str.strip, texts), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
