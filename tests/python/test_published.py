"""One small published dictionary of each format, on its real model: ./dev test-published [PATTERN]

It needs the hub, a token that has accepted the licences of Gemma and Llama, 70 GB of disk and 48 GB of memory.
"""

import json
import re
import subprocess
import sys
import tempfile

# A name and subfolder, and the least explained variance on plain English. A wrong site or scale gives far less.
PUBLISHED = [
    ("gpt2-small-res-jb", "blocks.6.hook_resid_pre", 0.7),
    ("gpt2-small-res_scl-ajt", "blocks.6.hook_resid_pre", 0.6),
    ("gpt2-small-resid-post-v5-32k", "blocks.5.hook_resid_post", 0.7),
    ("gpt2-small-hook-z-kk", "blocks.5.hook_z", 0.5),
    ("pythia-70m-deduped-res-sm", "blocks.3.hook_resid_post", 0.6),
    ("sae_bench_pythia70m_sweep_topk_ctx128_0730", "blocks.3.hook_resid_post__trainer_10", 0.6),
    ("EleutherAI/sae-pythia-70m-32k", "layers.3", 0.6),
    ("EleutherAI/skip-transcoder-Llama-3.2-1B-131k", "layers.1.mlp", 0.4),
    ("gemma-scope-2b-pt-res-canonical", "layer_1/width_16k/canonical", 0.7),
    ("gemma-scope-2b-pt-att-canonical", "layer_1/width_16k/canonical", 0.5),
    ("gemma-scope-2b-pt-transcoders", "layer_0/width_16k/average_l0_76", 0.4),
    ("gemma-scope-2-270m-pt-res", "layer_12_width_16k_l0_big", 0.7),
    ("gemma-scope-2-270m-pt-transcoders-all", "layer_5_width_16k_l0_big_affine", 0.4),
    ("gemma-scope-2-4b-pt-att-all", "layer_0_width_16k_l0_big", 0.5),
    ("mwhanna-qwen3-0.6b-transcoders-lowl0", "layer_5", 0.25),
    ("qwen-scope-3-1.7b-base-w32k-l100", "layer5", 0.6),
    ("qwen-scope-3.5-2b-base-w32k-l100", "layer5", 0.6),
    ("decoderesearch/gemma-4-saes", "gemma-4-e2b/btk-mat-layer-6-k-100", 0.5),
    ("llama_scope_lxr_8x", "l3r_8x", 0.5),
    ("llama_scope_r1_distill", "l1r_800m_slimpajama", 0.5),
    ("goodfire-llama-3.1-8b-instruct", "layer_19", 0.5),
]


def explained_variance(name: str, subfolder: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        dictionary = ["--sae.name", name, "--sae.subfolder", subfolder, "--sae.check", "false"]
        text = ["--corpus.synthetic", "mixed", "--corpus.max-tokens", "500"]
        command = [sys.argv[1], "collect", *dictionary, *text, "--out", out, "--json"]
        summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return float(summary["health"]["english"]["explained_variance"])


def main() -> None:
    chosen = [row for row in PUBLISHED if re.search("".join(sys.argv[2:]), row[0])]
    failures = 0
    for name, subfolder, least in chosen:
        try:
            found = explained_variance(name, subfolder)
        except subprocess.CalledProcessError:
            found = float("nan")
        failures += not found >= least
        print(f"{'ok' if found >= least else 'FAILED':<8}{name} {subfolder}: {found:.3f}, at least {least}", flush=True)
    if failures or not chosen:
        sys.exit(f"{failures} of {len(chosen)} failed")


if __name__ == "__main__":
    main()
