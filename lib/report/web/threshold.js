// Hides a circuit's weak edges.

import { changed } from "./address.js";
import { h } from "./dom.js";

/** The least score that leaves about `most` of the edges, with two digits. */
export function leastFor(edges, most) {
  const sizes = edges.map(({ score }) => Math.abs(score)).sort(d3.descending);
  return sizes.length > most ? Number(sizes[most - 1].toPrecision(2)) : 0;
}

export const strongEdges = (edges, least) => edges.filter(({ score }) => !(Math.abs(score) < least));

/** A slider over the ranks of the edges, and the score that it stands for. */
export function thresholdControl(edges, least) {
  const choose = (value) => {
    location.hash = changed({ least: value || 0 });
  };
  const number = { id: "least", type: "number", min: 0, step: "any", value: least };
  const slider = { id: "shown", type: "range", min: 1, max: edges.length, value: strongEdges(edges, least).length };
  return [
    h("label", {}, "Edges", h("input", { ...slider, onchange: ({ target }) => choose(leastFor(edges, target.value)) })),
    h(
      "label",
      {},
      "Least score, of either sign",
      h("input", { ...number, onchange: ({ target }) => choose(target.value) }),
    ),
  ];
}
