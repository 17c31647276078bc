"""`circuit features` and `circuit explain` on a tiny GPT-2, with the runs that name their features."""

from pathlib import Path

from labelled import ANALYSIS, MODEL, TEXT, TRAINING, WORDS, answer, write_texts
from planted import mechgraph

EDGES = ["input->m0", "m0->a1.h2<v>", "input->a1.h2<q>", "input->a1.h2<k>", "a1.h2->logits", "m0->logits"]
FIRST_MLP = "blocks.0.hook_mlp_out"
NAME = '=</script><img src=x onerror="alert(1)">'


def make_explained():
    """Writes `effects` and `explained`. Returns the feature with the largest term in m0, whose name is NAME."""
    if not Path("texts").exists():
        write_texts()
    hooks = ("--sae.hook", FIRST_MLP, "blocks.1.attn.hook_z", "--sae.prepend-bos", "false")
    mechgraph("train", *MODEL, *TEXT, *TRAINING, *hooks, "--out", "nodes")
    mechgraph("run", "--sae.name", "nodes", "--sae.check", "false", *TEXT, *ANALYSIS, "--out", "named")
    rows = [f"{a} {b} 1,{a} {b} 2,3,4" for a in WORDS["de"][:4] for b in WORDS["de"][4:8]]
    Path("task.csv").write_text("\n".join(["prompt,corrupt,good,bad", *rows]))
    Path("few.txt").write_text("\n".join(EDGES))
    common = ("--task", "task.csv", "--run", "named", "--threads", 1)
    explain = ("circuit", "explain", "few.txt", *MODEL[:2], *common, "--out", "explained")
    features = answer(*explain)["circuits"][0]["features"]
    feature = next(each["feature"] for each in features if each["dictionary"] == FIRST_MLP)
    mechgraph("rename", f"named/{FIRST_MLP}", "--feature", feature, NAME)
    mechgraph(*explain)
    mechgraph("circuit", "features", *common, "--ablate", f"{FIRST_MLP}:{feature},error", "--out", "effects")
    return feature
