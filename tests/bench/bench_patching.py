"""`circuit patch` beside TransformerLens's `patching` module, on GPT-2 small."""

import json
import shutil
from functools import partial
from typing import Any

import torch
from harness import Bench, keep_freed_memory, timed
from transformer_lens import patching
from transformer_lens.model_bridge import TransformerBridge

NAMES = "Mary John Tom James Dan Sid Martin Amy Paul Laura Kevin Sarah Eric Lisa Mark Emily Adam Kelly".split()  # noqa: SIM905
SHORT = "When {} and {} went to the store, {} gave a drink to"
LONG = (
    "It had rained all week, and the roads out of the valley were closed. On the first dry morning, {} and {} walked "
    "down to the market by the river, where the stalls were just opening. After an hour, {} handed the basket to"
)


def items_of(template: str, count: int) -> list[dict[str, str]]:
    """The corrupt prompt differs from the first name on, so that few tokens can be skipped."""
    return [
        {
            "prompt": template.format(subject, other, subject),
            "corrupt": template.format(third, other, other),
            "good": f" {other}",
            "bad": f" {subject}",
        }
        for subject, other, third in zip(NAMES[:count], NAMES[1:], NAMES[2:], strict=False)
    ]


@torch.inference_mode()
def peer_maps(model: Any, items: list[dict[str, str]], found: dict[str, torch.Tensor]) -> None:
    clean, corrupt, good, bad = (
        model.to_tokens([item[field] for item in items], prepend_bos=False) for field in items[0]
    )

    def difference(logits: torch.Tensor) -> torch.Tensor:
        return (logits[:, -1].gather(1, good) - logits[:, -1].gather(1, bad)).mean()

    logits, cache = model.run_with_cache(clean)
    high, low = difference(logits), difference(model(corrupt))
    for name, sweep in (
        ("stream", patching.get_act_patch_resid_pre),
        ("nodes", patching.get_act_patch_attn_head_out_all_pos),
    ):
        found[name] = (sweep(model, corrupt, cache, difference) - low) / (high - low)


def beside_transformer_lens(bench: Bench, model: Any, template: str, count: int) -> None:
    items = items_of(template, count)
    task, out = bench.scratch / "task.jsonl", bench.scratch / "patched"
    task.write_text("".join(json.dumps(item) + "\n" for item in items))
    ours: dict[str, Any] = {}
    theirs: dict[str, torch.Tensor] = {}

    def patch() -> None:
        shutil.rmtree(out, ignore_errors=True)
        ours.update(bench.answer("circuit", "patch", "--task", task, "--out", out))

    tokens = model.to_tokens(items[0]["prompt"], prepend_bos=False).shape[1]
    bench.interleave(
        {
            "mechgraph": partial(timed, patch),
            "TransformerLens": partial(timed, partial(peer_maps, model, items, theirs)),
        },
        ("`circuit patch`", f"{count} x {tokens} tokens"),
    )
    for name, expected in theirs.items():
        shares = torch.tensor(ours[name]["shares"])[:, : expected.shape[1]]
        gap = (shares - expected).abs().max()
        print(f"  {name}: the shares reach {expected.abs().max():.2f}, and differ by {gap:.1e}")


def run(bench: Bench) -> None:
    """Our time is that of the whole command, with the MLPs too. The peer's is without its loading."""
    keep_freed_memory()
    torch.set_num_threads(bench.threads)
    model = TransformerBridge.boot_transformers("openai-community/gpt2", device="cpu")
    for template, count in ((SHORT, 1), (SHORT, 8), (LONG, 1)):
        beside_transformer_lens(bench, model, template, count)
