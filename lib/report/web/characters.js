// A token may hold part of a character, whose bytes the report's data has as <0xE6>.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function bytesOf(token) {
  return token
    .split(/<0x([89A-F][0-9A-F])>/)
    .flatMap((part, i) => (i % 2 ? [parseInt(part, 16)] : [...encoder.encode(part)]));
}

const lengthFrom = (lead) => (lead < 0xc0 ? 1 : Math.clz32(~(lead << 24)));

function decoded(bytes) {
  try {
    return decoder.decode(Uint8Array.from(bytes));
  } catch {
    return undefined;
  }
}

/**
 * The text of the tokens as { text, first, last }: pieces of whole characters, each with the first and the last token
 * that has bytes of it. A byte that belongs to no character is a piece of its own, and `isBroken`.
 */
export function piecesOf(tokens) {
  if (!tokens.some((token) => token.includes("<0x"))) return tokens.map((text, i) => ({ text, first: i, last: i }));
  const spelled = tokens.map(bytesOf);
  const bytes = spelled.flat();
  const owners = spelled.flatMap((own, i) => own.map(() => i));
  const pieces = [];
  for (let at = 0; at < bytes.length; ) {
    const character = decoded(bytes.slice(at, at + lengthFrom(bytes[at])));
    const length = character === undefined ? 1 : lengthFrom(bytes[at]);
    const [first, last, previous] = [owners[at], owners[at + length - 1], pieces.at(-1)];
    if (character === undefined)
      pieces.push({ text: `<0x${bytes[at].toString(16).toUpperCase()}>`, first, last, isBroken: true });
    else if (previous?.first === first && previous.last === last && !previous.isBroken) previous.text += character;
    else pieces.push({ text: character, first, last });
    at += length;
  }
  return pieces;
}

/** For each token, the characters that it has bytes of. */
export function wholeCharacters(tokens) {
  const texts = tokens.map(() => "");
  for (const { text, first, last } of piecesOf(tokens)) {
    for (let i = first; i <= last; i += 1) texts[i] += text;
  }
  return texts;
}
