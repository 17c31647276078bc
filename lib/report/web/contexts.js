// Passages of the corpus, with a feature's activations on their tokens.
import { piecesOf } from "./characters.js";
import { site } from "./data.js";
import { count, h, percent, printable, prose } from "./dom.js";

export const highestIn = (contexts) => d3.max(contexts.flatMap(({ values }) => values.map(([, value]) => value)));

function pieceSpan({ text, first, last }, values, highest) {
  const shown = printable(text.replaceAll("\n", "↵").replaceAll("\t", "⇥"));
  const span = h("span", { class: text.endsWith("\n") ? "piece ends-line" : "piece" }, shown);
  const value = d3.max(d3.range(first, last + 1), (at) => values.get(at));
  if (value > 0) {
    span.style.background = `rgb(230 159 0 / ${0.08 + (0.77 * value) / highest})`;
    span.title = value;
  }
  return span;
}

/** The tokens as running text. `values` maps a token's place to its activation. */
export const shadedText = (tokens, values, highest) =>
  piecesOf(tokens).map((piece) => pieceSpan(piece, values, highest));

/** Leaves out what is left of the characters that the passage's two ends cut through. */
function withWholeEnds(pieces, center) {
  const isKept = ({ isBroken, first }) => !isBroken || first === center;
  return pieces.slice(pieces.findIndex(isKept), pieces.findLastIndex(isKept) + 1);
}

/** One line, which opens to the whole passage. `lead` stands before it; by default it is the activation at the centre. */
export function contextLine({ tokens, values, center, source }, highest, lead = new Map(values).get(center)) {
  const pieces = withWholeEnds(piecesOf(tokens), center);
  const byPlace = new Map(values);
  const spans = pieces.map((piece) => pieceSpan(piece, byPlace, highest));
  const start = pieces.findIndex(({ last }) => last >= center);
  for (const [i, { first, last }] of pieces.entries())
    spans[i].classList.toggle("event", first <= center && center <= last);
  const toggle = () => passage.setAttribute("aria-expanded", passage.ariaExpanded === "false");
  const passage = h(
    "div",
    {
      class: "passage",
      dir: "auto",
      role: "button",
      tabindex: 0,
      "aria-expanded": "false",
      // A drag selects text.
      onclick: () => void (getSelection().isCollapsed && toggle()),
      onkeydown: ({ key }) => void (key === "Enter" && toggle()),
    },
    h("span", { class: "before" }, h("span", {}, spans.slice(0, start))),
    h("span", { class: "after" }, spans.slice(start)),
  );
  return h(
    "li",
    {},
    h("span", { class: "strength" }, lead),
    passage,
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
