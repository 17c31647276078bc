// An attribution graph's groups, with the flows between them. graph_layout.js places them.

import { wholeCharacters } from "./characters.js";
import { add, ink, printable, set, svg, visible } from "./dom.js";
import { endsOf, fontSize, layOut } from "./graph_layout.js";
import { shortened, wrapped } from "./text_fitting.js";

const signColor = (value) => (value > 0 ? "#0072b2" : "#d55e00");
const faint = "#57606a";

/** A token as a word. One that is only white space stays visible. */
const word = (text) => (text.trim() ? visible(text.trim()) : visible(text));

/** All that can be drawn, by its key in the graph's flows. */
export function unitsOf(graph) {
  const units = new Map();
  const words = wholeCharacters(graph.tokens).map(word);
  for (const [key, nodes] of Map.groupBy(graph.nodes, (node) => node.unit)) {
    const [kind, number] = key.split(":");
    const { position, name } = nodes[0];
    const group = kind === "group" ? graph.groups[number] : undefined;
    const layer = d3.sum(nodes, (node) => node.layer * node.influence) / d3.sum(nodes, (node) => node.influence) || 0;
    const titles = { group: group?.name, feature: "features in no group", error: "errors", token: words[position] };
    const title = printable(titles[kind] ?? visible(name));
    const members = nodes.toSorted((a, b) => b.influence - a.influence);
    units.set(key, { key, kind, position, layer, title, word: words[position], group, members });
  }
  // A token without influence has no node, but the prompt must read as a whole.
  for (const [position, title] of words.entries()) {
    const key = `token:${position}`;
    if (!units.has(key)) units.set(key, { key, kind: "token", position, title, members: [] });
  }
  return units;
}

/**
 * The `main` lines are the largest flows, and the largest into and out of each group, but none from the token that a
 * group's box names. The others show when their unit is lit.
 */
function linesOf(flows, units) {
  const drawn = flows.filter(({ source, target }) => units.has(source) && units.has(target));
  const largest = d3.max(drawn, ({ flow }) => Math.abs(flow));
  const all = drawn.map(({ source, target, flow }) => ({
    from: units.get(source),
    to: units.get(target),
    flow,
    weight: (Math.abs(flow) / largest) ** 0.5,
  }));
  const tells = ({ from, to }) => from.kind !== "token" || to.kind === "logit" || from.position !== to.position;
  const firsts = (end) =>
    [...Map.groupBy(all, (line) => line[end])].flatMap(([{ kind }, [first]]) =>
      kind === "token" || kind === "logit" ? [] : [first],
    );
  return {
    all,
    main: [...new Set([...all.filter(tells).slice(0, 12), ...firsts("from"), ...firsts("to").filter(tells)])],
  };
}

/** The lines of a box leave it side by side, in the order of their other ends. Within a row, a line is an arch. */
function pathOf(line, lines) {
  const [x0, y0, x1, y1] = endsOf(line);
  const shift = (box, other) => {
    const farEnd = ({ from, to }) => (from === box ? to : from);
    const isBeside = (each) => (each.from === box || each.to === box) && farEnd(each).y > box.y === other.y > box.y;
    const beside = lines.filter(isBeside).sort((a, b) => farEnd(a).x - farEnd(b).x);
    return (beside.indexOf(line) - (beside.length - 1) / 2) * Math.min(12, (0.8 * box.width) / beside.length);
  };
  const [left, right] = [x0 + shift(line.from, line.to), x1 + shift(line.to, line.from)];
  if (y0 !== y1) return `M${left},${y0}L${right},${y1}`;
  const top = y0 - line.from.height / 2;
  return `M${left},${top}C${left},${top - 16} ${right},${top - 16} ${right},${top}`;
}

/** Weak lines are pale, unless `areLit`. */
function drawLines(parent, lines, areLit) {
  parent.selectAll("*").remove();
  for (const line of lines.toSorted((a, b) => a.weight - b.weight)) {
    const [d, width] = [pathOf(line, lines), 0.8 + 5 * line.weight ** 1.5];
    const opacity = areLit ? 1 : Math.min(0.15 + 2 * line.weight ** 2, 1);
    // A white edge tells two lines apart where they cross.
    add(parent, "path", { d, opacity, stroke: "#fff", "stroke-width": width + 2 });
    add(parent, "path", { d, opacity, stroke: signColor(line.flow), "stroke-width": width, class: "flow" })
      .append("title")
      .text(`${line.from.title} to ${line.to.title}: ${d3.format("+.2~%")(line.flow)}`);
  }
}

/** As [text, colour]. */
function captionOf({ kind, title, width, members, word }) {
  if (kind === "token") return [[shortened(title, width - 4, fontSize), ink]];
  const below = kind === "logit" ? d3.format(".1%")(members[0].value) : `at ${word}`;
  // A made name has what the group fires on, and after an arrow what it promotes.
  const halves = title.split(/ (?=→ )/);
  const lines =
    halves.length === 2
      ? halves.map((half) => shortened(half, width - 6, fontSize))
      : wrapped(title, width - 6, fontSize, kind === "logit" ? 1 : 2);
  return [...lines.map((line) => [line, ink]), [shortened(below, width - 6, fontSize), faint]];
}

function drawUnit(drawing, unit, isChosen) {
  const { x, y, width, height, kind, title } = unit;
  const box = add(drawing, "g", { transform: `translate(${x} ${y})`, "aria-label": title });
  add(box, "rect", {
    x: -width / 2,
    y: -height / 2,
    width,
    height,
    rx: unit.group ? 9 : 3,
    fill: { group: "#fff4d6", token: "#f1f3f5" }[kind] ?? "#fff",
    stroke: isChosen ? ink : "#8c959f",
    "stroke-width": isChosen ? 2.5 : Number(kind !== "token"),
    "stroke-dasharray": kind === "feature" || kind === "error" ? "3 2" : null,
  });
  const caption = captionOf(unit);
  for (const [i, [text, fill]] of caption.entries())
    add(box, "text", { y: 4 + 13 * (i - (caption.length - 1) / 2), fill }).text(text);
  box.append("title").text(title);
  return box;
}

/** Returns the drawing, and the box of each unit. The `chosen` unit is lit while the pointer is on no other. */
export function drawGraph(graph, units, chosen, width, room) {
  const { all, main } = linesOf(graph.flows, units);
  const { rows, height } = layOut([...units.values()], main, width, room);
  const drawing = set(svg(width, height, "Attribution graph"), { "font-size": fontSize });
  for (const row of rows) {
    const layers = new Set(d3.extent(row, ({ layer }) => Math.round(layer)));
    add(drawing, "text", { y: row[0].y + 4, fill: faint, "text-anchor": "start" }).text(`L${[...layers].join("–")}`);
  }
  const [usual, lit] = [add(drawing, "g", { fill: "none" }), add(drawing, "g", { fill: "none" })];
  drawLines(usual, main);
  const boxes = [...units.values()].map((unit) => [unit, drawUnit(drawing, unit, unit === chosen)]);
  const light = (unit) => {
    const own = ["from", "to"].flatMap((end) => all.filter((line) => line[end] === unit).slice(0, 5));
    const touched = new Set(own.flatMap(({ from, to }) => [from, to]));
    usual.attr("opacity", unit ? 0.15 : 1);
    drawLines(lit, own, true);
    for (const [each, box] of boxes) {
      const isKept = !unit || each === unit || touched.has(each) || each.kind === "logit" || each.kind === "token";
      box.attr("opacity", isKept ? 1 : 0.4);
    }
  };
  for (const [unit, box] of boxes)
    box.on("pointerenter focus", () => light(unit)).on("pointerleave blur", () => light(chosen));
  light(chosen);
  return { drawing, boxes };
}
