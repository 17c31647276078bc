// Which form of its label each island of the map gets, so that no two labels touch.

import { textWidth, wrapped } from "./text_fitting.js";

export const fontSize = 12;
const lineHeight = 14;

/** Text with its centre, and half of its width and height. */
export function caption(left, top, lines) {
  const across = d3.max(lines, (line) => textWidth(line, fontSize)) / 2 + 3;
  return { left, top, lines, across, down: (lines.length * lineHeight) / 2 + 1 };
}

const touch = (a, b) => Math.abs(a.left - b.left) < a.across + b.across && Math.abs(a.top - b.top) < a.down + b.down;
export const baseline = ({ top, lines }, i) => top + 4 + lineHeight * (i - (lines.length - 1) / 2);

/** The ways to label an island of this radius, from the fullest to the shortest. */
export function captionsOf({ text, whole }, left, top, reach) {
  if (reach === Infinity) return [caption(left, top, [text])];
  const fit = (each, width, rows) => wrapped(each, width, fontSize, rows);
  const [first, width, rows] = [text.split(", ")[0], Math.max(2 * reach + 16, 60), reach < 26 ? 1 : 2];
  const fuller = [fit(whole, 1.6 * reach, rows), fit(text, width, rows), fit(first, width, 1), fit(first, width, 2)];
  const cut = [width, Math.max(2 * reach + 4, 34)].map((room) => fit(first, room, reach < 14 ? 1 : 2));
  return [...fuller.filter((lines) => !lines.some((line) => line.endsWith("…"))), ...cut].map((lines) =>
    caption(left, top, lines),
  );
}

/** `choices` has each label's forms at each of its places. It first gets its shortest form, so that a long one takes no other's room, and then the fullest that fits. */
export function placeCaptions(choices, taken) {
  const texts = [...taken];
  const isFree = (own, replaced) => texts.every((other) => other === replaced || !touch(own, other));
  const placed = [];
  for (const places of choices) {
    const forms = places.find((own) => isFree(own.at(-1)));
    if (!forms) continue;
    placed.push(forms);
    texts.push(forms.at(-1));
  }
  for (const [i, forms] of placed.entries()) texts[taken.length + i] = forms.find((form) => isFree(form, forms.at(-1)));
  return texts;
}
