"""Streams the neurons of one MLP of DistilBERT into a folder of activations: distilbert.py TEXT.jsonl OUT"""

import json
import sys
from pathlib import Path

import mechgraph
import torch
from transformers import AutoModel, AutoTokenizer

NAME = "distilbert/distilbert-base-uncased"


def strongest(neurons: torch.Tensor) -> torch.Tensor:
    """Keeps 32 of each token's neurons. With a dictionary, its `encode` takes the place of this."""
    values, places = neurons.relu().topk(32)
    return torch.zeros_like(neurons).scatter(1, places, values)


def main(corpus: str, out: str) -> None:
    model, tokenizer = AutoModel.from_pretrained(NAME), AutoTokenizer.from_pretrained(NAME)
    with Path(corpus).open() as lines:
        texts = (json.loads(line)["text"] for line in lines)
        mechgraph.stream_activations(out, model, "transformer.layer.3.ffn.activation", strongest, tokenizer, texts)


if __name__ == "__main__":
    main(*sys.argv[1:])
