"""A live model of real GPT-2 from Python, beside transformers and SAELens, and its lens beside TransformerLens's."""

import shutil
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import torch
from bench_collect import CASES, Peer
from bench_commands import kept, training
from check_precision import ROOT, natural_text
from harness import Bench, timed
from sae_lens import SAE
from transformer_lens.model_bridge import TransformerBridge
from transformer_lens.tools.analysis.jacobian_lens import JacobianLens
from transformers import AutoModelForCausalLM, AutoTokenizer

GPT2 = "openai-community/gpt2"
HOOK, LATE_HOOK = "blocks.6.hook_resid_pre", "blocks.9.hook_resid_post"
NEW_TOKENS = 64
CALLS = 10_000


def mapped(bench: Bench, hook: str, latents: int) -> tuple[Path, Path]:
    """A briefly trained dictionary, and its run."""
    dictionary = kept(bench, f"live-{hook}", "train", *training(40_000, hook, latents=latents))
    text = ("--corpus.path", natural_text() / "text.jsonl", "--corpus.max-tokens", 20_000, "--sae.check", "false")
    return dictionary, kept(bench, f"live-{hook}-run", "run", "--sae.name", dictionary, *text, "--family.resamples", 0)


def sentences(count: int) -> list[str]:
    """Of 4 to 15 words."""
    words = (ROOT / "docs/running.md").read_text().split()
    return [" ".join(words[7 * i % (len(words) - 16) :][: 4 + i % 12]) for i in range(count)]


@torch.inference_mode()
def generation(bench: Bench, live: Any, run: Any, sae: Any) -> None:
    feature = int(run.features["feature"].iloc[0])
    with h5py.File(run.folder / "profiles.h5") as file:
        vector = float(file["highest"][feature]) * sae.W_dec[feature]
    tokenizer, model = AutoTokenizer.from_pretrained(GPT2), AutoModelForCausalLM.from_pretrained(GPT2)

    def push(_module: object, _inputs: object, stream: torch.Tensor) -> None:
        stream[:, int(stream.shape[1] > 1) :] += vector

    model.transformer.h[5].register_forward_hook(push)
    written: dict[str, list[list[int]]] = {}

    def ours(prompts: list[str]) -> None:
        table = live.steer(prompts, feature=feature, strength=1, temperature=0, tokens=NEW_TOKENS, controls=False)
        written["ours"] = table["ids"].tolist()

    def theirs(prompts: list[str]) -> None:
        """With a loop of its own, which is faster than `generate`."""
        new, cache = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(prompt)] for prompt in prompts]), None
        steps = []
        for _ in range(NEW_TOKENS):
            output = model(new, past_key_values=cache, use_cache=True, logits_to_keep=1)
            new, cache = output.logits.argmax(2), output.past_key_values
            steps.append(new)
        written["theirs"] = torch.cat(steps, 1).tolist()

    for batch in (1, 16):
        prompts = [f"The weather on day {day} of the trip was" for day in range(batch)]
        contenders = {"mechgraph": partial(ours, prompts), "transformers": partial(theirs, prompts)}
        for work in contenders.values():
            work()
        row = ("steer, from Python", f"{batch} x {NEW_TOKENS} tokens")
        bench.interleave({name: partial(timed, work) for name, work in contenders.items()}, row)
        same = sum(own == other[: len(own)] for own, other in zip(written["ours"], written["theirs"], strict=True))
        print(f"  {same} of {batch} texts are the same")


@torch.inference_mode()
def probes(bench: Bench, live: Any, sae: Any) -> None:
    peer, texts = Peer(CASES[0], torch.float32), sentences(200)

    def theirs(text: str) -> torch.Tensor:
        stream = peer.model(torch.tensor(peer.batches([text])[0]), use_cache=False).last_hidden_state[0, 1:]
        codes: torch.Tensor = sae.encode(stream - stream.mean(1, keepdim=True))
        return codes

    def each(probe: Any) -> float:
        return timed(lambda: [probe(text) for text in texts])

    found, expected = torch.tensor(live.activations(texts[9]).toarray()), theirs(texts[9])
    bench.interleave(
        {"mechgraph": partial(each, live.probe), "SAELens": partial(each, theirs)}, ("probe, from Python", "200 calls")
    )
    both = (found > 0) & (expected > 0)
    error = (found - expected)[both].abs().max()
    print(f"  on one text, {both.sum()} of {(expected > 0).sum()} features are the same, within {error:.1e}")


def memory(live: Any, feature: int) -> None:
    sizes = []
    for call, text in enumerate(sentences(CALLS)):
        live.steer(text, feature=feature, strength=1, tokens=4) if call % 100 == 0 else live.probe(text)
        if call + 1 in (500, CALLS // 2, CALLS):
            status = Path(f"/proc/{live.pid}/status").read_text().split()
            sizes.append(f"{int(status[status.index('VmRSS:') + 1]) * 1024 / 1e6:,.0f} MB after {call + 1:,}")
    print(f"memory over calls: {', '.join(sizes)}", flush=True)


def run(bench: Bench) -> None:
    sys.path.append(str(ROOT / "python"))
    dictionary, folder = mapped(bench, HOOK, 24_576)
    finished, sae = import_module("mechgraph").open(folder), SAE.load_from_disk(dictionary)
    with finished.live(bench.programs / "mechgraph", threads=bench.threads) as live:
        generation(bench, live, finished, sae)
        probes(bench, live, sae)
        memory(live, int(finished.features["feature"].iloc[0]))


def lens(bench: Bench) -> None:
    """Two texts, through the last two blocks. Ours is the whole command, with the least trial that it takes."""
    folder = bench.scratch / "run"
    original = mapped(bench, LATE_HOOK, 2048)[1]
    model = TransformerBridge.boot_transformers(GPT2, device="cpu")
    fitted: list[Any] = []

    def ours(*options: str) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(original, folder)
        least = ("--lens.texts", 2, "--lens.first-block", "none", "--lens.features", 2, "--threads", bench.threads)
        return timed(lambda: bench.run("mechgraph", "lens", folder, *least, *options, "--json"))

    def theirs() -> float:
        with h5py.File(folder / "lens.h5") as file:
            texts = torch.tensor(file["tokens"][:]).long().tensor_split(file["token_offsets"][1:-1].tolist())
        # It takes only text, and the same ids must reach it.
        model.to_tokens = lambda number: texts[int(number)][None]
        fit = partial(JacobianLens.fit, model, ["0", "1"], corpus="bench", source_layers=[9], show_progress=False)
        return timed(lambda: fitted.append(fit().jacobians[9]))

    bench.interleave({"mechgraph": ours, "TransformerLens": theirs}, ("lens", "2 texts, 2 blocks"))
    for precision in ("int16", "fp32"):
        ours("--precision", precision)
        with h5py.File(folder / "lens.h5") as file:
            error = (torch.tensor(file[LATE_HOOK][:]) - fitted[-1]).norm() / fitted[-1].norm()
        print(f"  in {precision}, the matrices differ by {error:.1e} of their norm")
