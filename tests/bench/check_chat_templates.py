"""check_chat_templates.py PROGRAM FOLDER: each *.jinja there gives transformers' text for chats, or is refused."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast

FIXTURES = Path(__file__).parents[1] / "fixtures"
sys.path.append(str(FIXTURES))
from make_chats import on_the_fixed_day  # noqa: E402


def check(program: str, template: Path, scratch: Path) -> str:
    shutil.copy(template, scratch / "model/chat_template.jinja")
    tokenizer = PreTrainedTokenizerFast.from_pretrained(scratch / "model")
    chats, expected = [], []
    for chat in json.loads((FIXTURES / "chats.json").read_text())["chats"]:
        try:
            with on_the_fixed_day():
                expected.append(tokenizer.apply_chat_template(chat, date_string="26 Jul 2024")["input_ids"])
            chats.append(chat)
        except (TemplateError, TypeError):
            continue
    (scratch / "chats.jsonl").write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    options = "--model.name model --sae.name sae --sae.check false --corpus.path chats.jsonl --out out --force"
    if subprocess.run([program, "collect", *options.split()], cwd=scratch, capture_output=True).returncode == 2:
        return "refused"
    with h5py.File(scratch / "out/activations/part-00000.h5") as file:
        return "equal" if file["tokens"][:].tolist() == sum(expected, []) else "DIFFERENT"


def main(program: str, folder: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shutil.copytree(FIXTURES / "tiny-gpt2", scratch / "model")
        shutil.copytree(FIXTURES / "tiny-sae", scratch / "sae")
        shutil.copy(scratch / "sae/topk.json", scratch / "sae/cfg.json")
        # Single letters, since transformers would add any other text to the vocabulary.
        (scratch / "model/tokenizer_config.json").write_text(json.dumps({"bos_token": "~", "eos_token": "^"}))
        verdicts = {
            file.stem: check(str(Path(program).resolve()), file, scratch)
            for file in sorted(Path(folder).glob("*.jinja"))
        }
    for verdict in ("equal", "refused", "DIFFERENT"):
        names = [name for name, found in verdicts.items() if found == verdict]
        print(f"{verdict}: {len(names)}", *names)
    sys.exit("DIFFERENT" in verdicts.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
