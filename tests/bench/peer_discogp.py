"""A DiscoGP step in plain PyTorch: padded prompts, a growing stack of sources, all logits, and autograd."""

from typing import Any

import torch
from torch.nn import functional
from transformers import GPT2LMHeadModel


class PlainDiscoGp:
    def __init__(self, prompts: list[dict[str, Any]]) -> None:
        self.model = GPT2LMHeadModel.from_pretrained("openai-community/gpt2").eval().requires_grad_(False)
        self.tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(p["tokens"]) for p in prompts], batch_first=True)
        self.last = torch.tensor([len(prompt["tokens"]) - 1 for prompt in prompts])
        self.answers = torch.tensor([[prompt["good"], prompt["bad"]] for prompt in prompts])
        shapes = [shape for layer in range(12) for shape in ((3, 12, 1 + 13 * layer), (13 * layer + 13,))] + [(157,)]
        self.logits = [torch.full(shape, 0.1, requires_grad=True) for shape in shapes]
        self.optimizer = torch.optim.AdamW(self.logits, lr=0.07)

    def heads(self, block: Any, inputs: torch.Tensor) -> torch.Tensor:
        """From [batch, position, 3, head, width] to [batch, position, head, width]."""
        weight, bias = block.attn.c_attn.weight.view(768, 3, 12, 64), block.attn.c_attn.bias.view(3, 12, 64)
        q, k, v = (torch.einsum("bpihd,dihe->bpihe", block.ln_1(inputs), weight) + bias).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        projection = block.attn.c_proj
        return torch.einsum("bhpe,hed->bphd", mixed, projection.weight.view(12, 64, 768)) + projection.bias / 12

    def step(self) -> None:
        soft = [(logits + torch.rand_like(logits).logit(1e-9)).sigmoid() for logits in self.logits]
        gates = iter([(gate > 0.5).float() - gate.detach() + gate for gate in soft])
        gpt2 = self.model.transformer
        sources = (gpt2.wte(self.tokens) + gpt2.wpe.weight[: self.tokens.shape[1]]).unsqueeze(2)
        for block in gpt2.h:
            inputs = torch.einsum("bpsd,ihs->bpihd", sources, next(gates))
            sources = torch.cat([sources, self.heads(block, inputs)], 2)
            output = block.mlp(block.ln_2(torch.einsum("bpsd,s->bpd", sources, next(gates))))
            sources = torch.cat([sources, output.unsqueeze(2)], 2)
        logits = self.model.lm_head(gpt2.ln_f(torch.einsum("bpsd,s->bpd", sources, next(gates))))
        answers = logits[torch.arange(len(self.last)), self.last].gather(1, self.answers)
        sparsity = torch.cat([each.flatten() for each in self.logits]).sigmoid().mean()
        self.optimizer.zero_grad()
        (functional.cross_entropy(answers, torch.zeros_like(self.last)) + sparsity).backward()
        self.optimizer.step()
