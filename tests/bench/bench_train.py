"""A step of training a TopK dictionary for GPT-2 small, beside sparsify's and SAELens's."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import torch
from harness import Bench, timed
from sae_lens import TopKTrainingSAE, TopKTrainingSAEConfig
from sae_lens.saes.sae import TrainStepInput

sys.path.append(str(Path(__file__).parents[1] / "fixtures"))
from make_published import submodule

WIDTH, K, BATCH, STEPS = 768, 32, 1024, 5


def sparsify_step(latents: int) -> Callable[[torch.Tensor], None]:
    """As its trainer's, with the fused Adam and without the auxiliary loss."""
    library = submodule("sparsify.sparse_coder")
    sae = library.SparseCoder(WIDTH, library.SparseCoderConfig(num_latents=latents, k=K))
    adam = torch.optim.Adam(sae.parameters(), 1e-4, fused=True)

    def step(x: torch.Tensor) -> None:
        sae.set_decoder_norm_to_unit_norm()
        sae(x).fvu.backward()
        sae.remove_gradient_parallel_to_decoder_directions()
        adam.step()
        adam.zero_grad()

    return step


def saelens_step(latents: int, is_sparse: bool) -> Callable[[torch.Tensor], None]:
    """Likewise, and without its clipping of the gradient."""
    sae = TopKTrainingSAE(TopKTrainingSAEConfig(d_in=WIDTH, d_sae=latents, k=K, use_sparse_activations=is_sparse))
    adam = torch.optim.Adam(sae.parameters(), 1e-4, fused=True)

    def step(x: torch.Tensor) -> None:
        given = TrainStepInput(x, coefficients={}, dead_neuron_mask=None, n_training_steps=0, is_logging_step=False)
        sae.training_forward_pass(given).loss.backward()
        adam.step()
        adam.zero_grad()

    return step


def seconds_of(step: Callable[[torch.Tensor], None]) -> float:
    return median(timed(partial(step, torch.randn(BATCH, WIDTH))) for _ in range(STEPS))


def compare(bench: Bench, latents: int, with_saelens: bool) -> None:
    def ours(precision: str) -> float:
        return float(bench.run("bench_train", bench.threads, latents, K, BATCH, STEPS, precision)[0])

    contenders = {
        "mechgraph": partial(ours, "int16"),
        "our fp32": partial(ours, "fp32"),
        "sparsify": partial(seconds_of, sparsify_step(latents)),
    }
    if with_saelens:
        contenders["SAELens"] = partial(seconds_of, saelens_step(latents, False))
        contenders["SAELens, sparse"] = partial(seconds_of, saelens_step(latents, True))
    bench.interleave(contenders, ("a step of train", f"{BATCH:,} tokens, {latents:,} latents"))


def run(bench: Bench) -> None:
    """SAELens is the slower peer, and falls further behind as the dictionary grows."""
    compare(bench, 4096, with_saelens=True)
    compare(bench, 24_576, with_saelens=False)
