// A circuit whose nodes and edges open into the features that they carry.

import { changed, chosen, menu, opens, toggle } from "./address.js";
import { wholeCharacters } from "./characters.js";
import { load } from "./data.js";
import {
  add,
  button,
  count,
  h,
  ink,
  link,
  note,
  printable,
  prose,
  saveSvg,
  signed,
  svg,
  table,
  token,
  visible,
} from "./dom.js";
import { classify, Drawing } from "./drawing.js";
import { shortened } from "./text_fitting.js";
import { leastFor, strongEdges, thresholdControl } from "./threshold.js";

/** More lines than this cannot be followed. */
const edgesAtFirst = 60;

function termTables(carried, { names, pages }) {
  if (carried.top_tokens)
    return table(["token", "term"], carried.top_tokens, ([text, value]) => [token(text), signed(value)]);
  if (!carried.dictionary) return note("No dictionary covers this node.");
  if (carried.top_features.length === 0) return note("No feature has a term here.");
  const { features, families } = names[carried.dictionary];
  const page = pages[carried.dictionary];
  const numbered = (kind, id, hasPage) => (page && hasPage ? link(`${page}#/${kind}/${id}`, `${id}`) : `${id}`);
  const featureCells = ([id, value]) => {
    const { name, family, fires_on, promotes, suppresses } = features[id];
    const line = (word, text) =>
      text && h("div", { class: word.split(" ")[0] }, h("small", {}, `${word} `), prose(text));
    const about = [line("fires on", fires_on), line("promotes", promotes), line("suppresses", suppresses)];
    return [numbered("feature", id, family !== null), signed(value), [name && h("b", {}, prose(name)), about]];
  };
  const familyCells = ([id, value]) => [numbered("family", id, true), signed(value), prose(families[id])];
  return [
    table(["feature", "term", "what it is"], carried.top_features, featureCells, 5),
    carried.top_families.length > 0 && table(["family", "term", "name"], carried.top_families, familyCells, 3),
  ];
}

function termsOf(carried, data) {
  const parts = [
    [
      carried.features,
      carried.top_tokens ? "tokens" : `features of ${printable(carried.dictionary ?? "no dictionary")}`,
    ],
    [carried.error, "the error"],
    [carried.bias, "the bias"],
  ];
  const sum = parts.filter(([value]) => value !== 0).map(([value, name]) => `${signed(value)} from ${name}`);
  return [
    h("p", { class: "sum" }, `Score ${signed(carried.score)}${sum.length ? `: ${sum.join(", ")}` : ""}.`),
    termTables(carried, data),
  ];
}

/** The largest first. Each opens into its terms. */
function edgeList(title, edges, drawing, data) {
  const item = (edge) => {
    const carried = data.carried[edge.place];
    const ontoggle = ({ target }) =>
      target.children.length === 1 && target.append(h("div", {}, termsOf(carried, data)));
    return [h("details", { ontoggle }, h("summary", {}, `${drawing.nameOf(edge)} ${signed(carried.score)}`))];
  };
  const ranked = edges.toSorted((a, b) => Math.abs(b.score) - Math.abs(a.score));
  return (
    edges.length > 0 && h("div", { class: "edge-list" }, table([`${count(edges.length)} ${title}`], ranked, item, 12))
  );
}

/** A row for each query, and a column for each key. */
function patternFigure(title, rows, tokens) {
  const [cell, margin] = [Math.min(14, 300 / tokens.length), 62];
  const side = margin + cell * tokens.length;
  const drawing = svg(side, side, `Attention ${title}`).attr("font-size", Math.min(10, cell));
  const shade = d3.scaleLinear([0, 1], ["#f3f5f7", "#0b3d91"]);
  for (const [query, row] of rows.entries()) {
    const middle = cell * (query + 0.8);
    const label = shortened(visible(tokens[query]), margin - 4, Math.min(10, cell));
    add(drawing, "text", { x: margin - 3, y: middle, "text-anchor": "end", fill: ink }).text(label);
    add(drawing, "text", {
      transform: `translate(${margin + middle} ${side - margin + 3}) rotate(-90)`,
      "text-anchor": "end",
    }).text(label);
    for (const [key, weight] of row.entries()) {
      const place = { x: margin + cell * key, y: cell * query, width: cell - 0.5, height: cell - 0.5 };
      add(drawing, "rect", { ...place, fill: shade(weight) })
        .append("title")
        .text(`${visible(tokens[query])} to ${visible(tokens[key])}: ${weight}`);
    }
  }
  return h("figure", {}, h("figcaption", {}, `Attention ${title}`), drawing.node());
}

function nodePanel(node, drawing, data) {
  const { heads } = data.example;
  const tokens = wholeCharacters(data.example.tokens);
  const patterns = heads[node.name];
  return [
    h("h2", {}, node.name, " ", link(changed({ node: undefined }), "close")),
    data.nodes[node.name] && termsOf(data.nodes[node.name], data),
    patterns &&
      h(
        "div",
        { class: "patterns" },
        patternFigure("in the circuit", patterns.circuit, tokens),
        patternFigure("in the whole model", patterns.model, tokens),
      ),
    edgeList(
      "edges out",
      drawing.edges.filter(({ source }) => source === node.id),
      drawing,
      data,
    ),
    edgeList(
      "edges in",
      drawing.edges.filter(({ target }) => target === node.id),
      drawing,
      data,
    ),
  ];
}

export async function explainedViewer({ circuits }, query) {
  const choices = circuits.map((name, i) => [`${i}`, printable(name)]);
  const number = chosen(query.a, choices);
  const data = await load(`explained-${number}`);
  const showsPorts = query.qkv === "true";
  const classes = classify(
    { edges: data.edges, scores: data.carried.map(({ score }) => score) },
    undefined,
    showsPorts,
  );
  const node = data.layout.nodes.find(({ name }) => name === query.node);
  const least = query.least === undefined ? leastFor(classes.edges, edgesAtFirst) : Number(query.least) || 0;
  // An open node shows all its edges.
  const isOwn = ({ source, target }) => source === node?.id || target === node?.id;
  const strong = strongEdges(classes.edges, least);
  const edges = [...new Set([...strong, ...classes.edges.filter(isOwn)])];
  const drawing = new Drawing(data.layout, { ...classes, edges }, showsPorts, node);
  for (const [{ id, name }, box] of drawing.boxes) opens(box, `node-${id}`, { node: name });
  const panel = node
    ? nodePanel(node, drawing, data)
    : [
        note("Click a node, or open an edge, to see the features that it carries."),
        edgeList("edges", drawing.edges, drawing, data),
      ];
  const controls = [
    menu("Circuit", "a", number, choices, ["least", "node"]),
    thresholdControl(classes.edges, least),
    toggle("Q, K and V", "qkv", query),
    button("Save SVG", () => saveSvg("circuit", drawing.svg)),
  ];
  const where = data.within === "circuit" ? "the circuit as it runs alone" : "the whole model";
  return [
    h("div", { class: "controls" }, controls),
    h(
      "p",
      { id: "summary" },
      `${count(strong.length)} of ${count(classes.edges.length)} edges. `,
      `An edge's width is its score in ${where}. A positive score helps the good answer.`,
    ),
    h(
      "div",
      { class: "circuit" },
      h("div", { class: "nodes" }, drawing.svg.node()),
      h("div", { class: "carried" }, panel),
    ),
  ];
}
