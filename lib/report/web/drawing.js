// A circuit's nodes and edges. lib/report/circuits/drawing.cpp places the nodes, and draws the same for the files.

import { color } from "./data.js";
import { add, h, ink, note, printable, svg } from "./dom.js";
import { textWidth } from "./text_fitting.js";

const ports = ["q", "k", "v"];

/** Each edge with its `kind`, which counts in the `legend` of [colour, text]. A lone circuit's scores give widths. */
export function classify(a, b, showsPorts) {
  const edges = new Map();
  const highest = !b && a.scores ? d3.max(a.scores, Math.abs) : 0;
  (b ? [a, b] : [a]).forEach((circuit, owner) => {
    for (const [i, ends] of circuit.edges.entries()) {
      const [source, target, port] = ends;
      const score = highest > 0 ? a.scores[i] : undefined;
      const width = highest > 0 ? (1 + Math.round((11 * Math.abs(score)) / highest)) / 2 : 0;
      const alone = showsPorts ? (port + 4) % 4 : Number(score < 0);
      edges.set(ends.join(), {
        source,
        target,
        port,
        place: i,
        score,
        width,
        kind: b ? (edges.has(ends.join()) ? 2 : owner) : alone,
      });
    }
  });
  let legend = [[color(0), "all"]];
  if (highest > 0)
    legend = [
      [color(0), "a positive score"],
      [color(5), "a negative score"],
    ];
  if (showsPorts)
    legend = [...ports.map((port, i) => [color(i), `into ${port}`]), [color(9), "into an MLP or the logits"]];
  if (b)
    legend = [
      [color(0), `only ${printable(a.name)}`],
      [color(1), `only ${printable(b.name)}`],
      [ink, "shared"],
    ];
  return { edges: [...edges.values()], legend, isScored: highest > 0 };
}

export class Drawing {
  /** The node `kept` is lit while no other is. */
  constructor(layout, { edges, legend }, showsPorts, kept) {
    Object.assign(this, {
      layout,
      edges,
      legend,
      showsPorts,
      kept,
      held: kept,
      nodes: new Map(layout.nodes.map((node) => [node.id, node])),
    });
    this.svg = svg(layout.width, layout.height + 24, "Circuit").attr("font-size", 11);
    this.all = add(this.svg, "g", { fill: "none" });
    this.lit = add(this.svg, "g", { fill: "none" });
    this.panel = h("div", { class: "edges", role: "status" });
    this.drawEdges(this.all, edges);
    const used = new Set(edges.flatMap(({ source, target }) => [source, target]));
    this.boxes = layout.nodes.filter(({ id }) => used.has(id)).map((node) => [node, this.drawNode(node)]);
    let x = 10;
    for (const [stroke, text] of legend.length > 1 ? legend : []) {
      add(this.svg, "path", { d: `M${x} ${layout.height + 12}h16`, stroke, "stroke-width": 3 });
      add(this.svg, "text", { x: x + 22, y: layout.height + 16, "text-anchor": "start" }).text(text);
      x += 40 + textWidth(text, 11);
    }
    this.light(kept);
  }

  curve({ source, target, port }) {
    const [from, to] = [this.nodes.get(source), this.nodes.get(target)];
    const [y0, y1] = [from.y - this.layout.box[1] / 2, to.y + this.layout.box[1] / 2];
    const x1 = to.x + (this.showsPorts && port >= 0 ? (port - 1) * this.layout.port_pitch : 0);
    const bow = from.x === to.x && y0 - y1 > 60 ? 40 + (y0 - y1) / 20 : 0;
    const lift = Math.min((y0 - y1) / 2, 70);
    return `M${from.x} ${y0}C${from.x + bow} ${y0 - lift} ${x1 + bow} ${y1 + lift} ${x1} ${y1}`;
  }

  drawEdges(parent, edges) {
    const opacity = Math.min(Math.max(9 / Math.sqrt(edges.length + 1), 0.05), 1);
    parent.selectAll("*").remove();
    const alike = d3
      .nest()
      .key(({ width, kind, score, target }) => [width, kind, score < 0, target])
      .entries(edges.toSorted((a, b) => a.width - b.width || a.kind - b.kind));
    for (const { values } of alike) {
      const { width, kind, score } = values[0];
      const [stroke] = this.legend[kind];
      add(parent, "path", {
        d: [...new Set(values.map((edge) => this.curve(edge)))].join(""),
        stroke,
        "stroke-opacity": Math.min((stroke === ink ? 2.5 : Math.max(width, 1)) * opacity, 1),
        "stroke-width": width || 0.8 + opacity,
        "stroke-dasharray": score < 0 ? "6 3" : null,
      });
    }
  }

  nameOf({ source, target, port }) {
    return `${this.nodes.get(source).name}→${this.nodes.get(target).name}${port < 0 ? "" : `<${ports[port]}>`}`;
  }

  drawNode(node) {
    const [width, height] = this.layout.box;
    const box = add(this.svg, "g", {
      transform: `translate(${node.x} ${node.y})`,
      tabindex: 0,
      role: "img",
      "aria-label": node.name,
    });
    add(box, "rect", {
      x: -width / 2,
      y: -height / 2,
      width,
      height,
      rx: 4,
      fill: node.is_head ? "#fff" : "#e6e9ec",
      stroke: ink,
    });
    add(box, "text", { y: 4 }).text(node.name);
    for (const [i, port] of this.showsPorts && node.is_head ? ports.entries() : []) {
      const halo = { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" };
      add(box, "text", { x: (i - 1) * this.layout.port_pitch, y: height / 2 + 8, "font-size": 9, ...halo }).text(port);
    }
    // A node that has the focus stays lit when the pointer leaves.
    const hold = (held) => {
      this.held = held;
      this.light(held);
    };
    return box
      .on("focus", () => hold(node))
      .on("blur", () => hold(this.kept))
      .on("pointerenter", () => this.light(node))
      .on("pointerleave", () => this.light(this.held));
  }

  light(node) {
    const own = this.edges.filter(({ source, target }) => source === node?.id || target === node?.id);
    const touched = new Set(own.flatMap(({ source, target }) => [source, target]));
    this.all.attr("opacity", node ? 0.12 : 1);
    this.drawEdges(this.lit, own);
    for (const [{ id }, box] of this.boxes) box.attr("opacity", !node || touched.has(id) ? 1 : 0.3);
    const item = (edge) =>
      h(
        "li",
        { title: this.legend[edge.kind][1] },
        h("span", { class: "swatch", style: { background: this.legend[edge.kind][0] } }),
        this.nameOf(edge),
      );
    const list = (words, edges) =>
      edges.length > 0 && [h("b", {}, `${edges.length} ${words} ${node.name}`), h("ul", {}, edges.map(item))];
    const content = node
      ? [
          list(
            "into",
            own.filter((edge) => edge.target === node.id),
          ),
          list(
            "out of",
            own.filter((edge) => edge.source === node.id),
          ),
        ]
      : note("Hover over a node to see its edges. Click it, or reach it with Tab, to keep them.");
    this.panel.replaceChildren(h("div", {}, content));
  }
}
