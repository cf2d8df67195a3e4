"""A model that the caller has loaded, and may go on training."""

import copy
import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, explain
from harness.providers.local.provider import Local, LocalOptions
from harness.providers.local.worker import Decoder

LOADING_OPTIONS = ("device", "device_map", "dtype", "revision", "trust_remote_code")
LIBRARIES = ("torch", "transformers", "transformers_modules", "peft", "accelerate", "bitsandbytes")
ADAPTER_STATE = ("_active_adapter", "_disable_adapters", "merged_adapters", "scaling")
NO_EFFECT = ("_name_or_path", "architectures", "dtype", "transformers_version", "use_cache")


def from_transformers(model: Any, tokenizer: Any, name: str | None = None, **options: Any) -> "InMemory":
    """A model in memory, for `harness.run`. `options` are those of a local model, and `name` labels its runs.

    It plays where it is and as it is, in evaluation mode, and is left as it was found.
    """
    for key in LOADING_OPTIONS:
        if key in options:
            raise InputError(f"{key} is an option for loading, and this model is loaded. Leave it out.")
    try:
        return InMemory(model, tokenizer, name, LocalOptions(**options))
    except ValidationError as error:
        raise InputError(f"Bad option for from_transformers: {explain(error)}.") from None


class InMemory(Local):
    """The provider behind `from_transformers`."""

    def __init__(self, model: Any, tokenizer: Any, name: str | None, options: LocalOptions) -> None:
        super().__init__("", options)
        self._model, self._tokenizer = _language_model(model), tokenizer
        if not hasattr(tokenizer, "get_added_vocab"):
            raise InputError(f"A {type(tokenizer).__name__} is no tokenizer. Pass one from AutoTokenizer.")
        self.model = name or PurePath(self._model.name_or_path).name or self._model.config.model_type
        self._in_training: list[Any] = []

    def revision(self) -> str | None:
        """A hash of the model as it is now, or None if its weights don't say how it plays."""
        import torch

        model, tokenizer = self._model, self._tokenizer
        state = dict(model.named_buffers()) | model.state_dict()
        tensors = {key: value for key, value in state.items() if torch.is_tensor(value)}
        readable = all(type(tensor) is torch.Tensor and not tensor.is_meta for tensor in tensors.values())
        if not (readable and all(map(_is_library_code, model.modules()))):
            return None
        with ThreadPoolExecutor(8) as pool:
            weights = dict(zip(tensors, pool.map(_tensor_hash, tensors.values()), strict=True))
        described = [
            weights,
            {key: value for key, value in sorted(model.config.to_dict().items()) if key not in NO_EFFECT},
            getattr(getattr(model, "generation_config", None), "eos_token_id", None),
            [(type(module), *map(vars(module).get, ADAPTER_STATE)) for module in model.modules()],
            _splitting(tokenizer),
            [tokenizer.chat_template, tokenizer.bos_token, tokenizer.eos_token, tokenizer.mask_token],
        ]
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def load(self) -> Decoder:
        self._in_training += [module for module in self._model.modules() if module.training]
        for module in self._in_training:
            module.training = False
        try:
            # Outlines sets the padding of the tokenizer that it is given.
            return self._decoder(self._model, copy.deepcopy(self._tokenizer))
        except BaseException:
            self._restore_modes()
            raise

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            self._restore_modes()

    def _restore_modes(self) -> None:
        while self._in_training:
            self._in_training.pop().training = True

    def _served(self) -> str:
        return self.model


def _language_model(model: Any) -> Any:
    from torch.nn import DataParallel
    from torch.nn.parallel import DistributedDataParallel
    from transformers import PreTrainedModel

    from harness.providers.local.loading import without_wrapper

    model = getattr(model, "_orig_mod", model)  # from torch.compile
    if isinstance(model, DataParallel | DistributedDataParallel):
        model = model.module
    model = without_wrapper(model)
    if not isinstance(model, PreTrainedModel) or model.get_output_embeddings() is None:
        raise InputError(
            f"A {type(model).__name__} is no language model of transformers. "
            "Pass one from AutoModelForCausalLM or AutoModelForSeq2SeqLM."
        )
    return model


def _is_library_code(module: Any) -> bool:
    """Whether a layer runs only libraries' code. The caller's own can change the moves with the same weights."""
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    code = [type(module), module.forward, *hooks]
    return all(str(getattr(part, "__module__", "")).partition(".")[0] in LIBRARIES for part in code)


def _tensor_hash(tensor: Any) -> str:
    import torch

    data = tensor.cpu().contiguous().flatten().view(torch.uint8).numpy()
    return f"{tensor.dtype} {tuple(tensor.shape)} {hashlib.sha256(data).hexdigest()}"


def _splitting(tokenizer: Any) -> Any:
    """How the tokenizer splits text, less the padding and truncation that its last call left behind."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        return sorted(tokenizer.get_vocab().items())
    backend = copy.copy(tokenizer.backend_tokenizer)
    backend.no_padding()
    backend.no_truncation()
    return backend.to_str()
