"""On one thread: tokenising beside `tokenizers`, with the same ids, and reading Parquet beside pyarrow."""

import json
import os
import random
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics

import pyarrow as pa
import pyarrow.parquet as pq
from harness import Bench, timed
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

HUB_IDS = ("openai-community/gpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def compare(bench: Bench, file: Path, texts: list[str]) -> None:
    (bench.scratch / "texts.json").write_text(json.dumps(texts))
    peer = Tokenizer.from_file(str(file))
    expected = [each.ids for each in peer.encode_batch_fast(texts, add_special_tokens=False)]

    def ours() -> float:
        result, _ = bench.run("bench_tokenizer", file, bench.scratch / "texts.json")
        if result["ids"] != expected:
            raise RuntimeError(f"{file} gives other ids than tokenizers")
        return float(result["seconds"])

    theirs = partial(timed, partial(peer.encode_batch_fast, texts, add_special_tokens=False))
    own, other = bench.interleave({"mechgraph": ours, "tokenizers": theirs}).values()
    print(f"  {sum(map(len, expected)) / own / 1e6:.2f} M tokens/s, {other / own:.2f}x")


def write_parquet(file: Path, texts: list[str], size: float) -> int:
    """Documents of 1 to 8 kB, cut from the texts, in row groups of 10,000. Returns their number."""
    whole, generator, rows = "".join(texts), random.Random(0), 0
    with pq.ParquetWriter(file, pa.schema({"id": pa.int64(), "text": pa.string()})) as writer:
        while file.stat().st_size < size:
            starts = [generator.randrange(len(whole)) for _ in range(10_000)]
            documents = [whole[start : start + generator.randint(1000, 8000)] for start in starts]
            writer.write_table(pa.table({"id": starts, "text": documents}))
            rows += len(starts)
    return rows


def compare_reading(bench: Bench, texts: list[str], size: float) -> None:
    file = bench.scratch / "texts.parquet"
    rows = write_parquet(file, texts, size)
    result, peak = bench.run("bench_documents", file)
    if result["documents"] != rows:
        raise RuntimeError(f"{result['documents']} documents were read of {rows}")
    print(f"Parquet of {file.stat().st_size / 1e9:.2f} GB: {rows:,} rows, {result['bytes'] / 1e9:.2f} GB of text")

    def theirs() -> None:
        for batch in pq.ParquetFile(file).iter_batches(1024, columns=["text"], use_threads=False):
            batch.column(0).to_pylist()

    def ours() -> float:
        return float(bench.run("bench_documents", file)[0]["seconds"])

    own, other = bench.interleave({"mechgraph": ours, "pyarrow": partial(timed, theirs)}).values()
    print(f"  {result['bytes'] / own / 1e9:.2f} GB of text/s, {other / own:.2f}x, in {1000 * peak:.0f} MB")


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
    for bytes_on_disk in (1e8, 1e9):
        compare_reading(bench, texts, bytes_on_disk)
