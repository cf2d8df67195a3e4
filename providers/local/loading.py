"""From a checkpoint to a model on its device, with its adapter and its tokenizer."""

import json
import logging
import warnings
from typing import Any

import torch
import transformers
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

from harness.errors import InputError, require
from harness.providers.local import older_code
from harness.providers.local.checkpoint import Checkpoint
from harness.providers.local.masked import is_masked
from harness.providers.local.models import is_out_of_memory, pick_device
from harness.providers.local.provider import LocalOptions

SERVE_IT = "serve it, and use vllm/MODEL"


def load(checkpoint: Checkpoint, options: LocalOptions) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # It warns of a cast in every layer of every pass.
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
    # These are meant for a model's authors.
    warnings.filterwarnings("ignore", category=FutureWarning, module="transformers")
    try:
        model = _model(checkpoint.base or checkpoint, options)
        tokenizer = _tokenizer(checkpoint, options)
        if checkpoint.base:
            model = _adapted(model, checkpoint, len(tokenizer))
        return model.eval(), tokenizer
    except InputError:
        raise
    except Exception as error:  # A model's own code and the quantisers raise every kind.
        cause = str(error).strip().partition("\n")[0]
        fix = f"Check the model, -o device and -o dtype, or {SERVE_IT}."
        if is_out_of_memory(error):
            fix = "Spread it out with -o device_map=auto, or use a quantised checkpoint."
        elif isinstance(error, ImportError):
            fix = f"Install what it needs, or {SERVE_IT}."
        raise InputError(
            f"Could not load {checkpoint.name} ({type(error).__name__}: {cause}). {fix}"
        ) from None


def without_wrapper(model: Any) -> Any:
    """The transformers model inside a PEFT model. The adapter's layers stay in it."""
    if not hasattr(model, "get_base_model"):
        return model
    config = model.active_peft_config
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            "This adapter works on the prompt, which can't be done here. Use one that changes weights, as LoRA does."
        )
    return model.get_base_model()


def _model(checkpoint: Checkpoint, options: LocalOptions) -> Any:
    name, config = checkpoint.name, checkpoint.config
    # Not CONFIG_MAPPING, to which a model's own code may have added itself at an earlier load.
    has_own_code = "auto_map" in config and config.get("model_type") not in CONFIG_MAPPING_NAMES
    if has_own_code and not options.trust_remote_code:
        raise InputError(
            f"{name} runs code of its own. If you trust it, add -o trust_remote_code=true -o revision=COMMIT."
        )
    if options.trust_remote_code and not (checkpoint.pin or checkpoint.is_folder):
        raise InputError(
            f"The code of {name} can change under you. Pin it: set revision in the adapter's config."
        )
    source = _source(checkpoint, options)
    device = pick_device(options.device)
    dtype = torch.float32 if options.dtype == "auto" else getattr(torch, options.dtype)
    # Quantised weights can't be moved once they are loaded.
    device_map = options.device_map or None
    if not device_map and config.get("quantization_config"):
        device_map = {"": str(device)}
    if device_map:
        require("local", "accelerate")
    settings = {"dtype": dtype, "device_map": device_map, "output_loading_info": True, **source}

    if has_own_code and is_masked(config):
        model, report = older_code.load(name, config["auto_map"]["AutoModel"], settings)
    else:
        loader = transformers.AutoModelForCausalLM if has_own_code else _loader(checkpoint, source)
        model, report = loader.from_pretrained(name, **settings)
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{name} has no weights for {missing[0]}, so it would play with random ones. "
            "Use a whole checkpoint of a language model, not a classifier or an encoder of embeddings."
        )
    return model if device_map else model.to(device)


def _loader(checkpoint: Checkpoint, source: dict[str, Any]) -> Any:
    """The Auto class of transformers that loads this checkpoint."""
    if is_masked(checkpoint.config):
        return transformers.AutoModelForMaskedLM
    config = transformers.AutoConfig.from_pretrained(checkpoint.name, **source)
    if config.is_encoder_decoder:
        # Many of these have a causal class too, which is the decoder alone.
        if type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForSeq2SeqLM
    elif type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING or "auto_map" in checkpoint.config:
        return transformers.AutoModelForCausalLM
    elif type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    raise InputError(
        f"{checkpoint.name} is a {config.model_type} model, which does not answer text with text. Use a language model."
    )


def _tokenizer(checkpoint: Checkpoint, options: LocalOptions) -> Any:
    if checkpoint.base and not checkpoint.file("tokenizer_config.json"):
        checkpoint = checkpoint.base
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.name, **_source(checkpoint, options))
    if len(tokenizer) <= len(tokenizer.get_added_vocab()) + 1:  # Without its files, an empty one is made up.
        raise InputError(f"{checkpoint.name} holds no tokenizer. Add it with tokenizer.save_pretrained.")
    # A model that also reads images may keep its template with its processor.
    reads_images = "vision_config" in checkpoint.config
    if reads_images and not tokenizer.chat_template and (path := checkpoint.file("chat_template.json")):
        tokenizer.chat_template = json.loads(path.read_bytes())["chat_template"]
    return tokenizer


def _adapted(model: Any, adapter: Checkpoint, vocabulary: int) -> Any:
    """The model with the adapter's layers in it."""
    require("local", "peft")
    from peft import PeftModel

    if vocabulary > model.get_input_embeddings().num_embeddings:  # The adapter brings the new tokens' rows.
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    with warnings.catch_warnings():
        # Otherwise the base model would play under the adapter's name.
        warnings.filterwarnings("error", "(?s).*missing adapter keys")
        return without_wrapper(PeftModel.from_pretrained(model, adapter.name, revision=adapter.commit))


def _source(checkpoint: Checkpoint, options: LocalOptions) -> dict[str, Any]:
    return {"revision": checkpoint.commit, "trust_remote_code": options.trust_remote_code}
