// The features or families that differ between two sides, with examples from both.
import { contextLine } from "./contexts.js";
import { site } from "./data.js";
import { button, h, link, percent, prose } from "./dom.js";

const FIRST_ROWS = 10;

const passage = ([before, at, after, activation, source]) =>
  contextLine({ tokens: [before, at, after], values: [[1, 1]], center: 1, source }, 1.5, activation);

function side(name, share, examples, color) {
  const bar = h("span", { class: "bar" }, h("span", { style: { width: `${100 * share}%`, background: color } }));
  return h(
    "div",
    {},
    h("p", {}, bar, h("b", {}, percent(share)), " of ", prose(name)),
    h("ol", { class: "contexts" }, examples.map(passage)),
  );
}

function difference({ title, href, meaning, shares, figures, examples }, sides) {
  return h(
    "article",
    { class: "difference" },
    h("h3", {}, href ? link(href, title) : title, " ", h("b", {}, prose(meaning)), h("small", {}, figures)),
    sides.map((own, i) => side(own, shares[i], examples[i], site.palette[i])),
  );
}

export function differences({ sides, rows }) {
  const articles = rows.map((row) => difference(row, sides));
  const more = button(`Show all ${rows.length}`, () => more.replaceWith(...articles.slice(FIRST_ROWS)));
  return h("div", {}, articles.slice(0, FIRST_ROWS), rows.length > FIRST_ROWS && more);
}
