"""What --dry-run says of jobs on real GPT-2, beside what they then take. The text is this project's manual."""

import resource
from pathlib import Path

from harness import Bench

ROOT = Path(__file__).parents[2]
TEXT = ("--corpus.path", ROOT / "docs")
CIRCUIT = ROOT / "examples/circuits/ioi/first.txt"


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(bench: Bench, name: str, *command: object, writes: bool = True) -> Path:
    """Prints the estimate beside the real figures, and returns the job's folder."""
    out = bench.scratch / name.replace(" ", "-").replace(",", "")
    command = (*command, *(("--out", out) if writes else ()), "--threads", bench.threads, "--json")
    start = processor_seconds()
    plan = bench.run("mechgraph", *command, "--dry-run")[0]
    planned = processor_seconds()
    peak = bench.run("mechgraph", *command)[1] * 1000
    seconds = (processor_seconds() - planned) / bench.threads
    disk = sum(file.stat().st_size for file in out.rglob("*") if file.is_file()) / 1e6

    def cell(estimate: float, found: float) -> str:
        return f"{estimate:,.{int(found < 20)}f} / {found:,.{int(found < 20)}f} ({estimate / found - 1:+.0%})"

    cells = [name, cell(plan["host_bytes"] / 1e6, peak), cell(plan["disk_bytes"] / 1e6, disk) if writes else ""]
    print(
        "|", " | ".join([*cells, f"{plan['seconds']:.0f} / {seconds:.0f}", f"{planned - start:.1f}"]), "|", flush=True
    )
    return out


def features(bench: Bench) -> None:
    hook = ("--sae.hook", "blocks.3.hook_resid_post", "--train.latents", 8192, "--train.batch", 512)
    few = (*TEXT, "--corpus.max-tokens", 30_000)
    sae = ("--sae.name", compare(bench, "train, 8,192 latents", "train", *hook, *few, "--train.loss-tokens", 500))
    run = compare(bench, "run in bf16", "run", *sae, *TEXT, "--precision", "bf16")
    few = (*TEXT, "--corpus.max-tokens", 10_000)
    compare(bench, "collect", "collect", *sae, *few)
    compare(bench, "collect in 250 MB", "collect", *sae, *few, "--memory", "250MB")
    compare(bench, "evaluate", "evaluate", *sae, "--corpus.synthetic", "mixed", "--evaluate.tokens", 2000, writes=False)
    compare(bench, "probe", "probe", run, "What fires on this sentence?", writes=False)


def transcoders(bench: Bench) -> None:
    hooks = ("--sae.hook", "blocks.{0..11}.mlp.hook_in", "--sae.output-hook", "hook_mlp_out", "--precision", "bf16")
    sizes = ("--train.latents", 1024, "--train.k", 16, "--train.passes", 4, "--train.batch", 256)
    text = (*TEXT, "--corpus.max-tokens", 15_000, "--train.loss-tokens", 0)
    sae = (
        "--sae.name",
        compare(bench, "train, 12 transcoders", "train", *hooks, *sizes, *text),
        "--sae.check",
        "false",
    )
    compare(bench, "attribute", "attribute", "The capital of the state that has Dallas in it is the city of", *sae)
    task = ("--task", "ana", "--prompts", 20, "--steps", 4, "--curve.prompts", 10)
    compare(bench, "circuit features", "circuit", "features", *task, *sae)


def circuits(bench: Bench) -> None:
    task = ("--task", "ioi", "--task.test-size", 40, "--task.validation-size", 20, "--task.train-size", 60)
    search = ("circuit", "discover", *task)
    compare(bench, "circuit discover, EAP", *search, "--method", "eap", "--eap.prompts", 32, "--eap.edges", 500)
    compare(bench, "circuit discover, DiscoGP", *search, "--discogp.steps", 10, "--polish", "false")
    compare(bench, "circuit evaluate", "circuit", "evaluate", CIRCUIT, *task, writes=False)


def run(bench: Bench) -> None:
    print("| job | memory, MB | disk, MB | time, s | the dry run, s |")
    features(bench)
    transcoders(bench)
    circuits(bench)
