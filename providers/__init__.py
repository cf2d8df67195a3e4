"""A prompt and options in, a reply and its token usage out. Nothing here knows Wikipedia."""
