"""What a tokenizer of transformers says of its tokens, in the terms of mechgraph's files."""

import re
from typing import Any

# A token of every vocabulary, after which another is decoded as it is within a text.
ANCHOR = "a"
# A byte-level vocabulary spells a printable byte as itself, and the others as the characters from U+0100 on.
PRINTABLE_BYTES = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
BYTE_OF = {chr(byte): byte for byte in PRINTABLE_BYTES} | {
    chr(0x100 + rank): byte for rank, byte in enumerate(sorted(set(range(256)) - set(PRINTABLE_BYTES)))
}


def ids_of(tokenizer: Any, text: str) -> list[int]:
    """Of the whole text, with no special token added."""
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def frame_of(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The ids that the tokenizer puts before a text, and after it, such as [CLS] and [SEP]."""
    bare, framed = ids_of(tokenizer, ANCHOR), list(tokenizer.encode(ANCHOR))
    start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
    return framed[:start], framed[start + len(bare) :]


def vocabulary_of(tokenizer: Any) -> list[str]:
    """Each id's text as it stands within a text, so that WordPiece's `the` and `##ing` are " the" and "ing"."""
    anchor = ids_of(tokenizer, ANCHOR)
    skipped = len(tokenizer.decode(anchor, clean_up_tokenization_spaces=False))
    spellings = {token: spelling for spelling, token in tokenizer.get_vocab().items()}
    texts = [""] * (max(spellings) + 1)
    for token, spelling in spellings.items():
        text = tokenizer.decode([*anchor, token], clean_up_tokenization_spaces=False)[skipped:]
        texts[token] = with_bytes_escaped(spelling, text) if "\ufffd" in text else text
    return texts


def with_bytes_escaped(spelling: str, text: str) -> str:
    """For a token that holds part of a character, which `text` shows as U+FFFD. Such a byte is written <0xE6>."""
    if re.fullmatch(r"<0x[0-9A-F]{2}>", spelling):
        return spelling
    if not set(spelling) <= BYTE_OF.keys():
        return text
    decoded = bytes(BYTE_OF[character] for character in spelling).decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda byte: f"<0x{ord(byte[0]) - 0xDC00:02X}>", decoded)
