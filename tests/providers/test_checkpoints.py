"""Every kind of saved checkpoint plays as its own forward pass says, or is refused with the fix."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.providers.failures import PromptError
from harness.providers.local.provider import Local, LocalOptions
from harness.providers.question import Question
from tests.support import tiny
from tests.support.making import games
from tests.support.tiny import GAMES, SIZES, answer, torch, transformers

FLAN = "google/flan-t5-small"
PROMPTS = ("Name a page.", "Which link leads on?", "Name a page, any page.")
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def load(folder, **options):
    return Local(str(folder), LocalOptions(**{"thinking_tokens": 8} | options)).load()


def written(folder, **options):
    """What the checkpoint writes freely, asked all at once."""
    return [reply.text for reply in answer(load(folder, **options), *map(Question, PROMPTS))]


def generated(model):
    """The same by transformers' own loop."""
    words, texts = tiny.tokenizer(), []
    for prompt in PROMPTS:
        tokens = torch.tensor([words.encode(f"{prompt}\nAnswer:")])
        stops = [0, *words.encode("\n")]
        output = model.generate(input_ids=tokens, max_new_tokens=8, do_sample=False, eos_token_id=stops)[0]
        new = output[1 if model.config.is_encoder_decoder else tokens.shape[1] :]
        texts.append(words.decode(new, skip_special_tokens=True).strip())
    assert any(texts)
    return texts


def mistral3():
    torch.manual_seed(0)
    config = transformers.Mistral3Config(
        text_config=SIZES | {"model_type": "mistral"}, vision_config=VISION, image_token_index=271
    )
    return transformers.AutoModelForImageTextToText.from_config(config).eval()


def bart():
    torch.manual_seed(0)
    config = transformers.BartConfig(
        vocab_size=272, d_model=32, encoder_layers=1, decoder_layers=1, init_std=1.0, forced_eos_token_id=None
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    model.generation_config.forced_bos_token_id = None
    return model


WINDOWED = {"sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]}
MODELS = {
    "mistral3": mistral3,
    "bart": bart,
    "recurrent_gemma": lambda: tiny.model(
        "recurrent_gemma", block_types=["recurrent", "attention"], lru_width=32, tie_word_embeddings=False
    ),
    "gpt_oss": lambda: tiny.model("gpt_oss", **WINDOWED, num_local_experts=2, num_experts_per_tok=1),
    "gemma4": lambda: tiny.model(
        "gemma4_text",
        sliding_window=5,
        layer_types=WINDOWED["layer_types"] * 2,
        num_hidden_layers=4,
        num_kv_shared_layers=2,
        global_head_dim=16,
        vocab_size_per_layer_input=272,
        hidden_size_per_layer_input=8,
    ),
    "lfm2": lambda: tiny.model("lfm2", layer_types=["conv", "full_attention"]),
    "qwen3_next": lambda: tiny.model(
        "qwen3_next",
        layer_types=["linear_attention", "full_attention"],
        mlp_only_layers=[0, 1],
        linear_key_head_dim=8,
        linear_value_head_dim=8,
        linear_num_key_heads=2,
        linear_num_value_heads=2,
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_an_architecture_writes_what_its_own_generate_does(kind):
    model = MODELS[kind]()
    assert written(tiny.save("model", model)) == generated(model)


@pytest.mark.parametrize("kind", MODELS)
def test_an_architecture_plays_by_likelihood(kind):
    folder = tiny.save("model", MODELS[kind]())
    assert harness.run(f"hf/{folder}", answer="likelihood", **GAMES).complete


def test_a_template_kept_with_the_processor_is_used_even_if_it_wants_parts():
    folder = tiny.save("model", mistral3())
    template = "[INST]{% for part in messages[0].content %}{{ part.text }}{% endfor %}[/INST]"
    Path(folder, "chat_template.json").write_text(json.dumps({"chat_template": template}))
    assert answer(load(folder), Question("Go.", ("a", "b")))[0].usage.input == len("[INST]Go.[/INST]")


@pytest.fixture(scope="module")
def flan():
    return load(FLAN)


@pytest.mark.parametrize("wanted", ["York", "York City", "Leeds"])
def test_flan_t5_picks_what_it_is_told(flan, wanted):
    question = Question(
        f"The town is called {wanted}. What is the town called?", ("York City", "York", "Leeds")
    )
    assert answer(flan, question)[0].text == wanted


def test_flan_t5_writes_what_its_own_generate_does(flan):
    prompt = "Describe the weather in London."
    tokens = flan.tokenizer(f"{prompt}\nAnswer:", return_tensors="pt")
    [expected] = flan.batcher.model.generate(**tokens, max_new_tokens=8)
    assert answer(flan, Question(prompt))[0].text == flan.tokenizer.decode(expected, skip_special_tokens=True)


def test_flan_t5_reads_past_the_512_tokens_that_its_config_states(flan):
    assert answer(flan, Question("word " * 520, ("a", "b")))[0].usage.input > 520


def test_titles_that_flan_t5_cannot_tell_apart_are_an_error(flan):
    with pytest.raises(PromptError, match="--answer number"):
        flan.begin(Question("Pick.", ("東京", "北京")))


def adapt(base, folder="adapter", **settings):
    peft = pytest.importorskip("peft")
    torch.manual_seed(1)
    config = peft.LoraConfig(
        r=2, lora_alpha=64, target_modules="all-linear", init_lora_weights=False, **settings
    )
    model = peft.get_peft_model(base, config).eval()
    model.save_pretrained(folder, save_embedding_layers=False)  # Left to itself, it asks the Hub.
    return model


def saved_base(seed=0):
    return transformers.AutoModelForCausalLM.from_pretrained(tiny.save("base", tiny.model(seed=seed)))


def test_an_adapter_plays_on_its_base_model():
    expected = generated(adapt(saved_base()))
    assert written("adapter") == expected != written("base")


def test_an_adapter_is_found_beside_a_copy_of_its_base_models_config():
    expected = generated(adapt(saved_base()))
    shutil.copy("base/config.json", "adapter")
    assert written("adapter") == expected


@pytest.mark.filterwarnings("ignore:.*(save_embedding_layers|unexpected adapter keys)")
def test_an_adapter_may_add_tokens():
    base, words = saved_base(), tiny.tokenizer(special=[f"<new{n}>" for n in range(19)])
    words.add_tokens(["new19"])  # A special token in a prompt would be spelled out.
    base.resize_token_embeddings(len(words), mean_resizing=False)
    expected = generated(adapt(base, modules_to_save=["embed_tokens", "lm_head"]))
    words.save_pretrained("adapter")
    assert written("adapter") == expected
    assert answer(load("adapter"), Question("new19", ("a", "b")))[0].usage.input == 1 + len("\nAnswer:")


def test_an_adapter_on_a_changed_base_model_is_a_new_run():
    adapt(saved_base())
    for seed in (0, 0, 1):
        saved_base(seed)
        assert harness.run("hf/adapter", **GAMES).complete
    assert len(list(Path("runs").iterdir())) == 2


def test_an_adapter_on_the_hub_is_known_by_its_commit_and_that_of_its_base_model(monkeypatch):
    """The Hub is its cache here, read offline."""
    from huggingface_hub import constants

    base = saved_base()
    base.name_or_path = "lab/base"
    expected = generated(adapt(base))
    for name, commit in (("base", "b" * 40), ("adapter", "a" * 40)):
        shutil.copytree(name, f"hub/models--lab--{name}/snapshots/{commit}")
        Path(f"hub/models--lab--{name}/refs").mkdir()
        Path(f"hub/models--lab--{name}/refs/main").write_text(commit)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Local("lab/adapter", LocalOptions()).revision() == f"{'a' * 40} on {'b' * 40}"
    assert written("lab/adapter") == expected


def test_an_adapter_without_its_base_model_names_it():
    adapt(saved_base())
    Path("base/config.json").unlink()
    with pytest.raises(harness.InputError, match=r"adapter for 'base'.*base_model_name_or_path"):
        harness.run("hf/adapter", **GAMES)


def test_an_adapter_whose_weights_fit_no_layer_is_refused():
    from safetensors.torch import load_file, save_file

    adapt(saved_base())
    path = "adapter/adapter_model.safetensors"
    save_file({f"module.{key}": value.clone() for key, value in load_file(path).items()}, path)
    with pytest.raises(harness.InputError, match="missing adapter keys"):
        load("adapter")


def test_prompt_tuning_is_refused():
    peft = pytest.importorskip("peft")
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    peft.get_peft_model(saved_base(), config).save_pretrained("adapter")
    with pytest.raises(harness.InputError, match="works on the prompt"):
        load("adapter")


@pytest.mark.parametrize("bits", [4, 8])
def test_a_quantised_checkpoint_plays_with_or_without_an_adapter(bits):
    pytest.importorskip("bitsandbytes")
    tiny.save("whole", tiny.model(hidden_size=64, intermediate_size=64, head_dim=32))
    config = transformers.BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, bnb_4bit_quant_type="nf4")
    model = transformers.AutoModelForCausalLM.from_pretrained(
        "whole", quantization_config=config, device_map="cpu"
    )
    tiny.save("small", model)
    adapt(transformers.AutoModelForCausalLM.from_pretrained("small", device_map="cpu"))
    # The rounding of 8-bit activations depends on the batch.
    assert written("small", batch_size=1) == generated(model)
    assert harness.run("hf/small", answer="likelihood", **GAMES).complete
    assert harness.run(["hf/small", "hf/adapter"], **GAMES).complete


def test_a_missing_quantiser_is_named():
    path = Path(tiny.save("model", tiny.model()), "config.json")
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"quantization_config": {"quant_method": "hqq"}})
    )
    with pytest.raises(harness.InputError, match=r"(?i)hqq.*vllm/MODEL"):
        load("model")


@pytest.mark.parametrize("way", ["title", "likelihood"])
@pytest.mark.parametrize("device_map", ["auto", '{"model": "disk", "lm_head": "cpu"}'])
def test_a_device_map_changes_no_move(device_map, way):
    pytest.importorskip("accelerate")
    model = f"hf/{tiny.save('model', tiny.model())}"
    harness.run(model, answer=way, out="whole", **GAMES)
    spread = harness.run(model, answer=way, options={"device_map": device_map}, **GAMES)
    assert spread.complete, spread.notes
    assert [game[:3] for game in games("runs")] == [game[:3] for game in games("whole")]


def test_a_classifier_does_not_play_with_a_random_head():
    tiny.save("model", transformers.AutoModelForSequenceClassification.from_config(tiny.model().config))
    with pytest.raises(harness.InputError, match=r"no weights for lm_head\.weight"):
        load("model")


def test_a_model_saved_without_its_tokenizer_is_refused():
    tiny.model("qwen3").save_pretrained("model")
    with pytest.raises(harness.InputError, match="holds no tokenizer"):
        load("model")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("config.json", '{"model_type": "vit"}', "vit model, which does not answer text"),
        ("config.json", '{"model_type": "whisper"}', "whisper model, which does not answer text"),
        ("config.json", '{"model_type": "llama"', "no JSON object"),
        ("model.gguf", "", "llama-server"),
    ],
)
def test_a_folder_that_cannot_play_is_told_why(name, text, message):
    Path("model").mkdir()
    Path("model", name).write_text(text)
    with pytest.raises(harness.InputError, match=message):
        harness.run("hf/model", **GAMES)
