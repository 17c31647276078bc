// Passages of the corpus, with a feature's activations on their tokens.
import { site } from "./data.js";
import { count, h, percent, prose, token } from "./dom.js";

export const highestIn = (contexts) => d3.max(contexts.flatMap(({ values }) => values.map(([, value]) => value)));

export function shade(span, value, highest) {
  span.style.background = `rgb(230 159 0 / ${0.08 + (0.77 * value) / highest})`;
  span.title = value;
  return span;
}

/** `lead` stands before the text; by default it is the activation at the centre. */
export function contextLine({ tokens, values, center, source }, highest, lead = new Map(values).get(center)) {
  const spans = tokens.map(token);
  for (const [at, value] of values) shade(spans[at], value, highest);
  spans[center].classList.add("event");
  return h(
    "li",
    {},
    h("span", { class: "strength" }, lead),
    h("span", { class: "before" }, spans.slice(0, center)),
    h("span", { class: "after" }, spans.slice(center)),
    h("small", { class: "source" }, prose(source ?? "")),
  );
}

/** `lead` takes a context's place in the list. */
export function contextList(contexts, highest, id, lead) {
  const lines = contexts.map((context, i) => contextLine(context, highest, lead?.(i)));
  return h("ol", { class: "contexts", id }, lines);
}

export const noContexts = () =>
  `There are none, since the report was drawn without ${site.has_text ? "the run's activations" : "the corpus's text"}.`;

/** For those who want to publish the report. */
export function heldText({ tokens, corpus_tokens, is_upper_bound }) {
  if (!site.has_text)
    return "This report holds no passage, word or label of the corpus, only the model's single tokens.";
  const share = `${is_upper_bound ? "up to " : ""}${percent(tokens / corpus_tokens)}`;
  const passages = `${share} of the corpus's text (${count(tokens)} of ${count(corpus_tokens)} tokens), and `;
  return [
    `This report holds ${tokens > 0 ? passages : "no passage of the corpus, but "}its words, labels and file names. `,
    h("code", {}, "mechgraph report RUN --report.text false --out FOLDER"),
    " writes one without.",
  ];
}
