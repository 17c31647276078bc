// One circuit, or two overlaid.

import { chosen, menu, toggle } from "./address.js";
import { load } from "./data.js";
import { button, count, h, link, percent, printable, saveCsv, saveSvg, table } from "./dom.js";
import { classify, Drawing } from "./drawing.js";
import { strongEdges, thresholdControl } from "./threshold.js";

function rankedEdges(drawing) {
  const ranked = drawing.edges.toSorted((a, b) => Math.abs(b.score) - Math.abs(a.score));
  const save = () =>
    saveCsv("edges.csv", [
      ["edge", "score"],
      ...ranked.map((edge) => [drawing.nameOf(edge).replace("→", "->"), edge.score]),
    ]);
  const cells = ([rank, edge]) => [rank + 1, drawing.nameOf(edge), d3.format("+.3~g")(edge.score)];
  return [
    h("h2", {}, "Edges by score ", button("Save CSV", save)),
    h("div", { id: "ranked" }, table(["rank", "edge", "score"], [...ranked.entries()], cells, 15)),
  ];
}

export async function circuitViewer(name, query) {
  const { circuits, layout } = await load(`circuits-${name}`);
  const choices = circuits.map((circuit, i) => [`${i}`, printable(circuit.name)]);
  const first = chosen(query.a, choices);
  const others = [["none", "no other"], ...choices.filter(([i]) => i !== first)];
  const second = chosen(query.b, others);
  const [a, b] = [circuits[first], circuits[second]];
  const showsPorts = query.qkv === "true";
  const classes = classify(a, b, showsPorts);
  const shared = classes.edges.filter(({ kind }) => kind === 2);
  const least = (classes.isScored && Number(query.least)) || 0;
  const strong = strongEdges(classes.edges, least);
  const edges = b && query.shared === "true" ? shared : strong;
  const drawing = new Drawing(b ? layout : a.layout, { ...classes, edges }, showsPorts);
  const controls = [
    menu("Circuit", "a", first, choices, ["least"]),
    circuits.length > 1 && menu("Overlay", "b", second, others),
    b && toggle("Only shared", "shared", query),
    toggle("Q, K and V", "qkv", query),
    classes.isScored && thresholdControl(classes.edges, least),
    button("Save SVG", () => saveSvg("circuit", drawing.svg)),
    link(`${a.stem}.dot`, "DOT"),
  ];
  const summary = b
    ? `${count(shared.length)} of ${count(classes.edges.length)} edges are shared: an IoU of ${percent(shared.length / classes.edges.length || 0)}.`
    : `${least ? `${count(edges.length)} of ` : ""}${count(a.edges.length)} edges, from the input at the bottom to the logits at the top.`;
  return [
    h("div", { class: "controls" }, controls),
    h("p", { id: "summary" }, summary),
    h("div", { class: "circuit" }, h("div", { class: "nodes" }, drawing.svg.node()), drawing.panel),
    ...(classes.isScored ? rankedEdges(drawing) : []),
  ];
}
