"""Tokenising beside `tokenizers`, on one thread, and checking that both give the same ids."""

import json
import os
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

from harness import Bench, timed
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HUB_IDS = ("openai-community/gpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def compare(bench: Bench, file: Path, texts: list[str]) -> None:
    (bench.scratch / "texts.json").write_text(json.dumps(texts))
    peer = Tokenizer.from_file(str(file))
    peer.encode_special_tokens = True
    expected = [each.ids for each in peer.encode_batch_fast(texts, add_special_tokens=False)]

    def ours() -> float:
        result, _ = bench.run("bench_tokenizer", file, bench.scratch / "texts.json")
        if result["ids"] != expected:
            raise RuntimeError(f"{file} gives other ids than tokenizers")
        return float(result["seconds"])

    theirs = partial(timed, partial(peer.encode_batch_fast, texts, add_special_tokens=False))
    own, other = bench.interleave({"mechgraph": ours, "tokenizers": theirs}).values()
    print(f"  {sum(map(len, expected)) / own / 1e6:.2f} M tokens/s, {other / own:.2f}x")


def run(bench: Bench) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    texts = [*topics.values(), *(file.read_text() for file in sorted(Path(os.__file__).parent.glob("[a-f]*.py")))]
    files = {name: Path(hf_hub_download(name, "tokenizer.json")) for name in HUB_IDS}
    files |= {name: FIXTURES / name / "tokenizer.json" for name in ("tiny-llama", "tiny-gemma2")}
    for name, file in files.items():
        print(f"{name}: Python's manual and library, {sum(map(len, texts)) / 1e6:.1f} MB")
        compare(bench, file, texts)
    for name, character in ((HUB_IDS[0], "a"), (HUB_IDS[2], " "), ("tiny-llama", " ")):
        for size in (250_000, 1_000_000):
            print(f"{name}: {size:,} x {character!r}")
            compare(bench, files[name], [character * size])
