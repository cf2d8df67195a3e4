import re


def is_error_message(text: str, prompt: str) -> bool:
    return len(text) < 300 and bool(re.search(r"^error:|unavailable|overloaded", text.lower()))
