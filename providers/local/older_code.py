"""Load a model whose own code was written for transformers 4, as that of LLaDA and Dream was."""

from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoConfig, PreTrainedModel
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.initialization import no_init_weights
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from harness.errors import require


def load(name: str, reference: str, settings: dict[str, Any]) -> tuple[Any, Any]:
    """The model and the report of its loading. `settings` are those of `from_pretrained`."""
    require("local", "accelerate")
    config = AutoConfig.from_pretrained(name, revision=settings["revision"], trust_remote_code=True)
    config.use_cache = False  # Version 4 gave every config this field.
    kind = _updated(get_class_from_dynamic_module(reference, name, revision=settings["revision"]))
    with patch.dict(ROPE_INIT_FUNCTIONS, default=_plain_rope):
        # Dream's own from_pretrained only adds settings for its sampler, and fails at that.
        model, report = PreTrainedModel.from_pretrained.__func__(kind, name, config=config, **settings)
    for key, buffer in model.named_non_persistent_buffers():
        buffer.copy_(model.computed_buffers[key])
    return model, report


def _updated(kind: Any) -> Any:
    """A subclass of the model's class that version 5 can build."""
    from accelerate import init_empty_weights

    def build(self: Any, config: Any) -> None:
        # Version 5 builds without values, and leaves a buffer that no file holds as random memory.
        with torch.device("cpu"), init_empty_weights(include_buffers=False), no_init_weights():
            kind.__init__(self, config)
            self.post_init()
        self.computed_buffers = dict(self.named_non_persistent_buffers())

    def tie_weights(self: Any, **settings: Any) -> None:
        if kind.tie_weights is PreTrainedModel.tie_weights:
            kind.tie_weights(self, **settings)
        else:  # One that was written for version 4 takes no arguments.
            kind.tie_weights(self)

    members = {"__init__": build, "tie_weights": tie_weights, "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members)


def _plain_rope(config: Any, device: Any = None, **_: Any) -> tuple[torch.Tensor, float]:
    """The frequencies of rotary positions without scaling, which version 5 no longer lists."""
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    base = getattr(config, "rope_theta", None) or config.rope_parameters["rope_theta"]
    return 1 / base ** (torch.arange(0, width, 2, device=device).float() / width), 1.0
