"""A saved model or adapter, in a folder or on the Hub: where it is, and what tells it from another."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.files import sha256

MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt", ".py")
CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


class Checkpoint:
    """A folder or a repository that holds a model or an adapter. `pin` is a branch or commit on the Hub."""

    def __init__(self, name: str, pin: str | None = None) -> None:
        self.name, self.pin = name, pin
        self.is_folder = Path(name).is_dir()

    @property
    def commit(self) -> str | None:
        return None if self.is_folder else self._config_path.parent.name

    def revision(self) -> str:
        own = self.commit or folder_revision(Path(self.name))
        return f"{own} on {self.base.revision()}" if self.base else own

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._config_path.read_bytes()))
        except (ValueError, TypeError):
            raise InputError(
                f"The {self._config_path.name} of {self.name} is no JSON object. Save the model again."
            ) from None

    @cached_property
    def base(self) -> "Checkpoint | None":
        """For a PEFT adapter, the model that it adapts."""
        if self._config_path.name != ADAPTER_CONFIG:
            return None
        name = str(self.config.get("base_model_name_or_path") or "")
        base = Checkpoint(name, self.config.get("revision"))
        try:
            if name and base._config_path.name == CONFIG:
                return base
        except InputError:
            pass
        raise InputError(
            f"{self.name} is an adapter for {name!r}, where no whole model was found. "
            f"Correct base_model_name_or_path in its {ADAPTER_CONFIG}, and set HF_TOKEN if that model is gated."
        )

    def file(self, name: str) -> Path | None:
        """The local path of one of its files, or None if it has no such file."""
        from huggingface_hub import errors, hf_hub_download

        if self.is_folder:
            path = Path(self.name, name)
            return path if path.is_file() else None
        try:
            return Path(hf_hub_download(self.name, name, revision=self.commit))
        except errors.EntryNotFoundError:
            return None

    @cached_property
    def _config_path(self) -> Path:
        return self._in_folder() if self.is_folder else self._on_hub()

    def _in_folder(self) -> Path:
        folder = Path(self.name)
        # Some trainers leave the base model's config beside an adapter.
        is_whole = any(any(folder.glob(pattern)) for pattern in WEIGHTS)
        for name in (CONFIG, ADAPTER_CONFIG) if is_whole else (ADAPTER_CONFIG, CONFIG):
            if (folder / name).is_file():
                return folder / name
        fix = "Give a folder made by save_pretrained."
        if any(folder.glob("*.gguf")):
            fix = "Serve a GGUF file with llama-server, and use openai-compatible/MODEL."
        raise InputError(f"{self.name} holds no {CONFIG}. {fix}")

    def _on_hub(self) -> Path:
        import httpx2
        from huggingface_hub import errors, hf_hub_download

        try:
            try:
                return Path(hf_hub_download(self.name, CONFIG, revision=self.pin))
            except errors.EntryNotFoundError:
                return Path(hf_hub_download(self.name, ADAPTER_CONFIG, revision=self.pin))
        except (OSError, ValueError, httpx2.HTTPError) as error:
            raise InputError(
                f"{self.name} is no folder, and the Hugging Face Hub did not serve it ({type(error).__name__}). "
                "Check the name, and set HF_TOKEN if the model is gated."
            ) from None


def folder_revision(folder: Path) -> str:
    """A hash of the files that make up a saved model."""
    sha = hashlib.sha256()
    for path in sorted(path for path in folder.iterdir() if path.suffix in MODEL_FILES):
        sha.update(path.name.encode() + bytes.fromhex(sha256(path)))
    return sha.hexdigest()
