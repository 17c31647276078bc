// Passages of the corpus, with a feature's activations on their tokens.
import { h, prose, token } from "./dom.js";

export const highestIn = (contexts) => d3.max(contexts.flatMap(({ values }) => values.map(([, value]) => value)));

/** `lead` stands before the text; by default it is the activation at the centre. */
export function contextLine({ tokens, values, center, source }, highest, lead = new Map(values).get(center)) {
  const spans = tokens.map(token);
  for (const [at, value] of values) {
    spans[at].style.background = `rgb(230 159 0 / ${0.08 + (0.77 * value) / highest})`;
    spans[at].title = value;
  }
  spans[center].classList.add("event");
  return h(
    "li",
    {},
    h("span", { class: "strength" }, lead),
    h("span", { class: "before" }, spans.slice(0, center)),
    h("span", { class: "after" }, spans.slice(center)),
    h("small", { class: "source" }, prose(source)),
  );
}

export const noContexts = "There are none, since the report was drawn without the run's activations.";
