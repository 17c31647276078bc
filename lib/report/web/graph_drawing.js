// An attribution graph's groups, by position and layer.

import { add, ink, printable, set, svg, textWidth, visible } from "./dom.js";

const [lane, gutter, margin] = [184, 36, 30];
const [boxHeight, rowHeight, emptyHeight] = [32, 44, 20];
const font = "11px Helvetica, Arial, sans-serif";
const signColor = (value) => (value > 0 ? "#0072b2" : "#d55e00");

/** As much of the text as fits, and the rest. */
function fitted(text, width) {
  const characters = [...text];
  let count = characters.length;
  while (count > 1 && textWidth(characters.slice(0, count).join(""), font) > width) count -= 1;
  return [characters.slice(0, count).join(""), characters.slice(count).join("")];
}

function shortened(text, width) {
  return fitted(text, width)[1] ? `${fitted(text, width - 10)[0]}…` : text;
}

function twoLines(text, width) {
  const [first, rest] = fitted(text, width);
  if (!rest) return [text];
  const arrow = first.indexOf(" → ");
  const cut = arrow > 0 ? arrow : first.lastIndexOf(" ");
  return cut > 0 ? [text.slice(0, cut), shortened(text.slice(cut + 1), width)] : [first, shortened(rest, width)];
}

/** All that can be drawn, by its key in the graph's flows. Each has a position, and a row from 0 for the tokens. */
export function unitsOf(graph) {
  const units = new Map();
  for (const [key, nodes] of Map.groupBy(graph.nodes, (node) => node.unit)) {
    const [kind, number] = key.split(":");
    const { position, name } = nodes[0];
    const group = kind === "group" ? graph.groups[number] : undefined;
    const layer = d3.sum(nodes, (node) => node.layer * node.influence) / d3.sum(nodes, (node) => node.influence);
    const row = { token: 0, logit: graph.layers + 1 }[kind] ?? Math.round(layer || 0) + 1;
    const title = { group: group?.name, feature: "features in no group", error: "errors" }[kind] ?? visible(name);
    const members = nodes.toSorted((a, b) => b.influence - a.influence);
    units.set(key, { key, kind, position, row, title: printable(title), group, members });
  }
  return units;
}

/** From the logits down. Units of one position and row are stacked, so a row is as high as its tallest stack. */
function placeInRows(units, top) {
  const rows = [];
  let bottom = 0;
  for (let row = top; row >= 0; row -= 1) {
    const own = units.filter((unit) => unit.row === row);
    const stacks = [...Map.groupBy(own, (unit) => (row === top ? unit : unit.position)).values()];
    const height = d3.max(stacks, (stack) => stack.length * rowHeight) ?? emptyHeight;
    bottom += height;
    for (const stack of stacks) {
      for (const [i, unit] of stack.entries()) unit.y = bottom - (i + 0.5) * rowHeight;
    }
    rows[row] = { bottom, height };
  }
  return rows;
}

/** A column for each token. The logits are in a line that ends where the last column does. */
function placeInColumns(units, tokens) {
  const columns = [];
  let left = margin;
  for (const [position, text] of tokens.entries()) {
    const own = units.filter((unit) => unit.position === position && unit.kind !== "logit");
    const width = own.length > 1 ? lane : Math.min(textWidth(visible(text), font) + 12 + gutter, lane);
    for (const unit of own) Object.assign(unit, { x: left + width / 2, width: width - gutter });
    columns.push({ left, width });
    left += width;
  }
  const logits = units.filter(({ kind }) => kind === "logit");
  const right = Math.max(left, margin + 64 * logits.length);
  for (const [i, unit] of logits.entries())
    Object.assign(unit, { x: right - 64 * (logits.length - i - 0.5), width: 60 });
  return { columns, right };
}

/** Those of the chosen unit. Without one, the largest, and the largest into and out of each group. */
function shownFlows(flows, units, chosen) {
  const drawn = flows.filter(({ source, target }) => units.has(source) && units.has(target));
  if (chosen) return drawn.filter(({ source, target }) => source === chosen.key || target === chosen.key).slice(0, 24);
  const firsts = (end) => [...Map.groupBy(drawn, (flow) => flow[end]).values()].map(([flow]) => flow);
  return [...new Set([...drawn.slice(0, units.size), ...firsts("source"), ...firsts("target")])];
}

/** It leaves its source at a side, so that it does not seem to pass through the boxes above. */
function curveOf(source, target) {
  const below = target.y + boxHeight / 2;
  const isAbove = source.x === target.x;
  if (isAbove && source.y - target.y === rowHeight) return `M${source.x},${source.y - boxHeight / 2}V${below}`;
  const side = target.x >= source.x ? 1 : -1;
  const from = source.x + (side * source.width) / 2;
  const bend = Math.min(gutter, 8 + Math.abs(source.y - target.y) / 12);
  const start = `M${from},${source.y}C${from + side * bend},${source.y}`;
  if (target.kind === "logit") return `${start} ${target.x},${(source.y + below) / 2} ${target.x},${below}`;
  const facing = isAbove ? side : -side;
  const to = target.x + (facing * target.width) / 2;
  return `${start} ${to + facing * bend},${target.y} ${to},${target.y}`;
}

function drawFlow(drawing, { flow }, source, target, largest) {
  add(drawing, "path", {
    d: curveOf(source, target),
    fill: "none",
    stroke: signColor(flow),
    "stroke-opacity": 0.55,
    "stroke-width": 0.6 + 7 * (Math.abs(flow) / largest) ** 0.75,
  })
    .append("title")
    .text(`${source.title} to ${target.title}: ${d3.format("+.2~%")(flow)}`);
}

function drawUnit(drawing, unit, isChosen) {
  const box = add(drawing, "g", { transform: `translate(${unit.x} ${unit.y})`, "aria-label": unit.title });
  const isLeftOver = unit.kind === "feature" || unit.kind === "error";
  add(box, "rect", {
    x: -unit.width / 2,
    y: -boxHeight / 2,
    width: unit.width,
    height: boxHeight,
    rx: unit.group ? 9 : 2,
    fill: unit.group ? "#fff4d6" : "#fff",
    stroke: isChosen ? ink : "#8c959f",
    "stroke-width": isChosen ? 2.5 : 1,
    "stroke-dasharray": isLeftOver ? "3 2" : null,
  });
  const lines =
    unit.kind === "logit"
      ? [shortened(unit.title, unit.width - 6), d3.format(".1%")(unit.members[0].value)]
      : twoLines(unit.title, unit.width - 6);
  for (const [i, line] of lines.entries()) add(box, "text", { y: 4 + 13 * (i - (lines.length - 1) / 2) }).text(line);
  box.append("title").text(unit.title);
  return box;
}

/** A dot for each member, in the row of its own layer. Returns each with its node. */
function drawMembers(drawing, unit, column, rows) {
  return [...Map.groupBy(unit.members, (node) => node.layer)].flatMap(([layer, nodes]) => {
    const step = Math.min(10, (column.width - 12) / nodes.length);
    return nodes.map((node, i) => {
      const at = { cx: column.left + 8 + i * step, cy: rows[layer + 1].bottom - 4, r: 4 };
      const dot = add(drawing, "circle", { ...at, fill: "#e69f00", stroke: ink, class: "member" });
      dot.append("title").text(printable(`${node.layer}:${node.index} ${node.fires_on ?? ""}`));
      return [node, dot];
    });
  });
}

/** Returns the drawing, the box of each unit, and the dot of each member of the chosen one. */
export function drawGraph(graph, units, chosen) {
  const { columns, right } = placeInColumns([...units.values()], graph.tokens);
  const rows = placeInRows([...units.values()], graph.layers + 1);
  const height = rows[0].bottom;
  const drawing = set(svg(right + margin, height, "Attribution graph"), { "font-size": 11 });
  for (const { left, width } of columns.filter((_, position) => position % 2)) {
    add(drawing, "rect", { x: left, y: rowHeight, width, height: height - rowHeight, fill: "#f3f5f7" });
  }
  for (const [layer, row] of rows.slice(1, -1).entries()) {
    add(drawing, "line", { x2: right, y1: row.bottom, y2: row.bottom, stroke: "#e1e4e8" });
    for (const x of [margin / 2, right + margin / 2])
      add(drawing, "text", { x, y: row.bottom - row.height / 2 + 4, fill: "#57606a" }).text(`L${layer}`);
  }
  const flows = shownFlows(graph.flows, units, chosen);
  const largest = d3.max(flows, ({ flow }) => Math.abs(flow));
  for (const flow of flows) drawFlow(drawing, flow, units.get(flow.source), units.get(flow.target), largest);
  const boxes = [...units.values()].map((unit) => [unit, drawUnit(drawing, unit, unit === chosen)]);
  const opens = chosen && chosen.kind !== "token" && chosen.kind !== "logit";
  return { drawing, boxes, dots: opens ? drawMembers(drawing, chosen, columns[chosen.position], rows) : [] };
}
