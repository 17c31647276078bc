"""A pass and a greedy continuation in each kind of block, beside transformers. families.cpp says what is timed."""

import shutil
from pathlib import Path
from statistics import median
from typing import Any

import torch
from harness import Bench, timed
from transformers import AutoConfig, AutoModelForCausalLM

REAL = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M")
# A few blocks as wide as those of each family's smallest model, with random weights and a small vocabulary.
RANDOM: dict[str, dict[str, Any]] = {
    "qwen3_5_text": {
        "num_hidden_layers": 4,
        "hidden_size": 1024,
        "intermediate_size": 3584,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
        "linear_num_value_heads": 16,
    },
    "gemma4_text": {
        "num_hidden_layers": 4,
        "layer_types": ["sliding_attention", "full_attention"] * 2,
        "num_kv_shared_layers": 2,
        "hidden_size": 1536,
        "intermediate_size": 6144,
        "num_key_value_heads": 1,
        "vocab_size_per_layer_input": 4096,
    },
    "olmo2": {"num_hidden_layers": 2, "hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 16},
    "gpt_oss": {"num_hidden_layers": 1, "num_local_experts": 8, "num_experts_per_tok": 2},
}
ROWS = torch.tensor([[300 + (37 * row + i * i) % 3000 for i in range(256)] for row in range(8)])


@torch.inference_mode()
def peer(model: Any) -> dict[str, Any]:
    """With a loop of its own, which is faster than `generate`."""
    tokens = []

    def continue_rows() -> None:
        new, cache = ROWS[:, :32], None
        for _ in range(32):
            output = model(new, past_key_values=cache, use_cache=True, logits_to_keep=1)
            new, cache = output.logits.argmax(2), output.past_key_values
            tokens.append(new.flatten().tolist())

    whole = timed(lambda: model.base_model(ROWS, use_cache=False))
    return {"pass": whole, "generation": timed(continue_rows), "tokens": tokens}


def compare(bench: Bench, label: str, name: str) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    peer(model)
    rounds = [(bench.run("bench_families", bench.threads, name)[0], peer(model)) for _ in range(bench.rounds)]
    cells = []
    for work in ("pass", "generation"):
        ours, theirs = (median(pair[side][work] for pair in rounds) for side in (0, 1))
        cells.append(f"{work} {ours:.2f} s, transformers {theirs:.2f} s, {theirs / ours:.2f}x")
    alike = torch.tensor(rounds[0][0]["tokens"]).eq(torch.tensor(rounds[0][1]["tokens"])).float().mean()
    print(f"  {label:<28}{'; '.join(cells)}; {alike:.0%} of the tokens are the same", flush=True)


def run(bench: Bench) -> None:
    print(f"a pass over 8 x 256 tokens, and 32 steps after 8 prompts of 32, in fp32 on {bench.threads} threads")
    for name in REAL:
        compare(bench, name, name)
    for model_type, sizes in RANDOM.items():
        torch.manual_seed(0)
        config = AutoConfig.for_model(model_type, vocab_size=4096, bos_token_id=0, eos_token_id=0, **sizes)
        folder = bench.scratch / model_type
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        shutil.copy(Path(__file__).parents[1] / "fixtures/tiny-qwen3/tokenizer.json", folder)
        compare(bench, model_type, str(folder))
        shutil.rmtree(folder)
