"""The effects of features by integrated gradients in plain PyTorch: hooks, dense codes, and autograd."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

MODEL = "openai-community/gpt2"
STEPS = 10


class PlainEffects:
    """All prompts are one batch, and have one length. No weight gets a gradient, and only the last logits are made."""

    def __init__(self, items: list[dict[str, str]]) -> None:
        self.model = GPT2LMHeadModel.from_pretrained(MODEL).eval().requires_grad_(False)
        tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.ids = {key: torch.tensor(tokenizer([item[key] for item in items]).input_ids) for key in items[0]}

    def metric(self, side: str, changes: dict[int, Callable[[torch.Tensor], Any]]) -> torch.Tensor:
        """The summed logit difference. Each change gets the output of its layer's MLP, and may return another."""
        blocks = self.model.transformer.h
        hooks = [
            blocks[layer].mlp.register_forward_hook(lambda _, __, output, change=change: change(output))
            for layer, change in changes.items()
        ]
        logits = self.model(self.ids[side], use_cache=False, logits_to_keep=1).logits[:, -1]
        for hook in hooks:
            hook.remove()
        return (logits.gather(1, self.ids["clean_answer"]) - logits.gather(1, self.ids["patch_answer"])).sum()

    @torch.no_grad()
    def nodes(self, side: str, dictionaries: list[Any]) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """The codes and the error of each."""
        outputs: list[torch.Tensor] = []
        self.metric(side, dict.fromkeys(range(len(dictionaries)), outputs.append))
        codes = [sae.encode(output) for sae, output in zip(dictionaries, outputs, strict=True)]
        return [(f, output - sae.decode(f)) for sae, f, output in zip(dictionaries, codes, outputs, strict=True)]

    def effects(self, dictionaries: list[Any]) -> torch.Tensor:
        """[dictionaries, features + 1], with the error last."""
        rows = []
        sides = zip(self.nodes("clean_prefix", dictionaries), self.nodes("patch_prefix", dictionaries), strict=True)
        for layer, ((codes, error), (other_codes, other_error)) in enumerate(sides):
            sae = dictionaries[layer]
            f, e = codes.clone().requires_grad_(), error.clone().requires_grad_()
            for step in range(STEPS):
                point = sae.decode(f + step / STEPS * (other_codes - codes)) + e + step / STEPS * (other_error - error)
                self.metric("clean_prefix", {layer: lambda _, point=point: point}).backward()  # type: ignore[misc]
            of_features = ((codes - other_codes) * f.grad).sum((0, 1))
            rows.append(torch.cat([of_features, ((error - other_error) * e.grad).sum().view(1)]) / STEPS / len(codes))
        return torch.stack(rows)
