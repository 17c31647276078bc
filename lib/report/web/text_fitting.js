// Text that must fit a width in a drawing.

const measurer = document.createElement("canvas").getContext("2d");

export const fontOf = (size) => `${size}px Helvetica, Arial, sans-serif`;
export const textWidth = (text, size) => Object.assign(measurer, { font: fontOf(size) }).measureText(text).width;

/** The longest start of the text that fits, with at least one character. */
function fittingStart(text, width, size) {
  const characters = [...text].slice(0, width / 2);
  while (characters.length > 1 && textWidth(characters.join(""), size) > width) characters.pop();
  return characters.join("");
}

export function shortened(text, width, size) {
  if (textWidth(text, size) <= width) return text;
  return `${fittingStart(text, width - textWidth("…", size), size).trimEnd()}…`;
}

/** At most `most` lines, broken at spaces. A line that is still too long is shortened. */
export function wrapped(text, width, size, most) {
  const cut = text.lastIndexOf(" ", fittingStart(text, width, size).length);
  if (most === 1 || cut <= 0 || textWidth(text, size) <= width) return [shortened(text, width, size)];
  return [text.slice(0, cut), ...wrapped(text.slice(cut + 1), width, size, most - 1)];
}
