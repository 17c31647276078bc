"""A step of training a TopK dictionary of 24,576 latents for GPT-2 small, beside sparsify's and SAELens's."""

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

WIDTH, LATENTS, K, BATCH, STEPS = 768, 24_576, 32, 1024, 5


def sparsify_step() -> Callable[[torch.Tensor], None]:
    """As its trainer's, with the fused Adam and without the auxiliary loss."""
    library = submodule("sparsify.sparse_coder")
    sae = library.SparseCoder(WIDTH, library.SparseCoderConfig(num_latents=LATENTS, k=K))
    adam = torch.optim.Adam(sae.parameters(), 1e-4, fused=True)

    def step(x: torch.Tensor) -> None:
        sae.set_decoder_norm_to_unit_norm()
        sae(x).fvu.backward()
        sae.remove_gradient_parallel_to_decoder_directions()
        adam.step()
        adam.zero_grad()

    return step


def saelens_step(is_sparse: bool) -> Callable[[torch.Tensor], None]:
    """Likewise, and without its clipping of the gradient."""
    sae = TopKTrainingSAE(TopKTrainingSAEConfig(d_in=WIDTH, d_sae=LATENTS, k=K, use_sparse_activations=is_sparse))
    adam = torch.optim.Adam(sae.parameters(), 1e-4, fused=True)

    def step(x: torch.Tensor) -> None:
        given = TrainStepInput(x, coefficients={}, dead_neuron_mask=None, n_training_steps=0, is_logging_step=False)
        sae.training_forward_pass(given).loss.backward()
        adam.step()
        adam.zero_grad()

    return step


def seconds_of(step: Callable[[torch.Tensor], None]) -> float:
    return median(timed(partial(step, torch.randn(BATCH, WIDTH))) for _ in range(STEPS))


def run(bench: Bench) -> None:
    print(f"a step of {BATCH:,} tokens in fp32, {LATENTS:,} latents, k = {K}")
    ours, *peers, _ = bench.interleave(
        {
            "mechgraph": lambda: float(bench.run("bench_train", bench.threads, LATENTS, K, BATCH, STEPS)[0]),
            "sparsify": partial(seconds_of, sparsify_step()),
            "SAELens": partial(seconds_of, saelens_step(False)),
            "SAELens, sparse activations": partial(seconds_of, saelens_step(True)),
            "the encoder as one GEMM": lambda: 2e-9 * BATCH * WIDTH * LATENTS / bench.gemm_gflops("fp32"),
        }
    ).values()
    print(f"  {min(peers) / ours:.2f}x the fastest peer")
