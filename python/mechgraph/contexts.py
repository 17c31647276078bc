"""The text around an activation."""

import codecs
import re
from typing import Any

from .activations import Activations

ESCAPED_BYTE = re.compile(rb"<0x([0-9A-Fa-f]{2})>")


def bytes_of(token: str) -> bytes:
    return ESCAPED_BYTE.sub(lambda match: bytes.fromhex(match[1].decode()), token.encode())


def parts_of(tokens: list[str], center: int) -> list[str]:
    """Before, at and after the centre. A shared character goes to the centre, and a broken one is dropped."""
    before, at, after = (
        b"".join(map(bytes_of, some)) for some in (tokens[:center], [tokens[center]], tokens[center + 1 :])
    )
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    rest = after.lstrip(bytes(range(0x80, 0xC0)))
    return [decoder.decode(before), decoder.decode(at + after[: len(after) - len(rest)]), decoder.decode(rest)]


def context_at(
    activations: Activations, vocabulary: list[str], feature: int, position: int, radius: int
) -> dict[str, Any]:
    window = activations.window(position, radius)
    tokens = activations.tokens([window]).tolist()
    values = activations.codes([window])[:, feature].toarray().ravel().tolist()
    center = position - window.start
    before, at, after = parts_of([vocabulary[token] if vocabulary else f"#{token}" for token in tokens], center)
    text = {"activation": values[center], "before": before, "at": at, "after": after}
    return text | {"position": position, "tokens": tokens, "activations": values, "center": center}
