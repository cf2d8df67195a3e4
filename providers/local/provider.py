"""`hf/REPO_OR_FOLDER`: a model from the Hugging Face Hub or a folder, run in this process."""

import asyncio
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from harness.errors import InputError, require
from harness.providers.base import Provider, ProviderOptions
from harness.providers.local.checkpoint import Checkpoint
from harness.providers.local.worker import Decoder, Worker
from harness.providers.question import Question
from harness.records import Reply


class LocalOptions(ProviderOptions):
    temperature: float = Field(0, ge=0, description="0 is greedy.")
    thinking: bool | None = Field(None, description="Force thinking on or off. Unset, the model decides.")
    thinking_tokens: int = Field(1024, ge=1, description="The budget for thinking or free reasoning.")
    think_start: str = "<think>"
    think_end: str = "</think>"
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    mask_id: int | None = Field(None, ge=0, description="For a masked model whose tokenizer names none.")
    revision: str | None = Field(None, exclude=True, description="A branch or commit; the commit is hashed.")
    trust_remote_code: bool = Field(False, exclude=True)
    device: str = Field("auto", exclude=True)
    device_map: Literal["auto", "balanced", "balanced_low_0", "sequential"] | dict[str, int | str] | None = (
        Field(None, exclude=True, description="For a model that is larger than one device.")
    )
    batch_size: int = Field(32, ge=1, exclude=True)
    cache_mb: int = Field(2048, ge=0, exclude=True, description="For the prefixes of games in progress.")


class Local(Provider):
    """The provider for a transformers model, which a worker thread runs."""

    Options = LocalOptions
    constraint = "grammar"
    in_process = True
    gives_scores = True

    def __init__(self, model: str, options: LocalOptions, base_url: str | None = None) -> None:
        require("local", "torch", "transformers", "outlines", "llguidance")
        super().__init__(os.path.expanduser(model), options)  # noqa: PTH111  # a repository's name is no path
        self._checkpoint = Checkpoint(self.model, options.revision)
        self._worker: Worker | None = None
        if options.trust_remote_code and not (options.revision or self._checkpoint.is_folder):
            raise InputError("Remote code can change under you. Pin it with -o revision=COMMIT.")
        if options.device_map and options.device != "auto":
            raise InputError("Both device and device_map say where the model goes. Give only one.")

    def settle_dtype(self) -> None:
        """Turn `auto` into bfloat16 on a GPU that has it, so that the run's identity says so.

        An `auto` that is left means float32 on every machine. Some models, such as Gemma 3, overflow in float16.
        """
        if self.options.dtype == "auto" and self.options.device.startswith(("auto", "cuda")):
            import torch

            if torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False):
                self.options = self.options.model_copy(update={"dtype": "bfloat16"})

    def revision(self) -> str | None:
        return self._checkpoint.revision()

    async def open(self) -> None:
        if self._worker is None:
            decoder = await asyncio.to_thread(self.load)
            from harness.providers.local.scoring import ScoringDecoder  # By now torch is imported.

            self._worker = Worker(ScoringDecoder(decoder))

    async def close(self) -> None:
        if self._worker is not None:
            worker, self._worker = self._worker, None
            await asyncio.to_thread(worker.stop)

    async def ask(self, question: Question) -> Reply:
        assert self._worker is not None, "open() comes first"
        reply = await asyncio.wrap_future(self._worker.submit(question))
        return reply.replace(served=self._served())

    def load(self) -> Decoder:
        from harness.providers.local import loading

        return self._decoder(*loading.load(self._checkpoint, self.options))

    def _decoder(self, model: Any, tokenizer: Any) -> Decoder:
        from harness.providers.local.causal import CausalDecoder
        from harness.providers.local.masked import MaskedDecoder, is_masked

        if is_masked({"model_type": model.config.model_type, "architectures": [type(model).__name__]}):
            return MaskedDecoder(model, tokenizer, self.options)
        return CausalDecoder(model, tokenizer, self.options)

    def _served(self) -> str:
        return Path(self.model).resolve().name if self._checkpoint.is_folder else self.model
