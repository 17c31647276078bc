// Elements are made from nodes and strings, never from markup, so all text stays text.

export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

export const ink = "#1c2128";
export const count = d3.format(",");
export const percent = d3.format(".2~p");
export const signed = d3.format("+.3~r");
export const decimals = (number, digits = 2) => number?.toFixed(digits) ?? "–";
export const paler = (color) => d3.scaleLinear([0, 1], [color, "#fff"])(0.68);

/** Spells out each character that has no glyph, or that would reorder the text around it. */
export function printable(text) {
  const code = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(/[^\P{Z} ]|[\p{Cc}\p{Cf}]/gu, (character) => `<U+${code(character)}>`);
}

export function visible(token) {
  return printable(token.replaceAll("\n", "↵").replaceAll("\t", "⇥")).replaceAll(" ", "␣");
}

export const prose = (text) => h("bdi", {}, printable(text.replace(/\s+/g, " ")));

export function token(text) {
  const parts = visible(text).split(/(␣+)/);
  return h(
    "bdi",
    { class: "token" },
    parts.map((part, i) => (i % 2 ? h("span", { class: "space" }, part) : part)),
  );
}

/** What a kernel's entry stands for, such as: previous " if" */
export function named(name) {
  return name
    .split(/"((?:[^"\\]|\\.)*)"/)
    .map((part, i) => (i % 2 ? token(part.replace(/\\(["\\])/g, "$1")) : printable(part)));
}

export const link = (href, ...children) => h("a", { href }, children);
export const button = (text, onclick) => h("button", { type: "button", onclick }, text);
export const note = (...children) => h("p", { class: "note" }, children);

export function facts(pairs) {
  const shown = pairs.filter(([, value]) => value);
  return h(
    "dl",
    {},
    shown.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]),
  );
}

/** `cells` makes a row of an item. A long table shows more on request. */
export function table(header, items, cells, first = 25) {
  const body = h("tbody");
  const more = button("", () => show(200).querySelector("a")?.focus());
  function show(amount) {
    const rows = items.slice(body.rows.length, body.rows.length + amount).map((item) =>
      h(
        "tr",
        {},
        cells(item).map((cell) => h("td", {}, cell)),
      ),
    );
    body.append(...rows);
    more.hidden = body.rows.length === items.length;
    more.textContent = `Show more of the ${count(items.length)}`;
    return rows[0];
  }
  show(first);
  const names = header.map((name) => h("th", { scope: "col" }, name));
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, h("tr", {}, names)), body), more);
}

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** A cell that a spreadsheet would run as a formula gets a leading apostrophe. */
export function saveCsv(name, rows) {
  const defuse = (cell) => (typeof cell === "string" && /^[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell);
  save(name, "text/csv", `${d3.csvFormatRows(rows.map((row) => row.map(defuse)))}\n`);
}

export function saveSvg(name, drawing) {
  save(`${name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(drawing.node()));
}

/** A drawing is styled by attributes alone, so that it stands alone when saved. */
export function svg(width, height, label) {
  return d3
    .create("svg")
    .attr("viewBox", [0, 0, width, height])
    .attr("width", width)
    .attr("height", height)
    .attr("aria-label", label)
    .attr("font-family", "Helvetica, Arial, sans-serif")
    .attr("font-size", 12)
    .attr("text-anchor", "middle")
    .attr("fill", ink);
}

export function set(selection, attributes) {
  for (const [name, value] of Object.entries(attributes)) selection.attr(name, value);
  return selection;
}

export const add = (parent, tag, attributes) => set(parent.append(tag), attributes);

export function figure(name, drawing, caption) {
  const saver = button("Save SVG", () => saveSvg(name, drawing));
  return h("figure", {}, drawing.node(), h("figcaption", {}, caption, " ", saver));
}
