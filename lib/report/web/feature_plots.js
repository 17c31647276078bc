import { color } from "./data.js";
import { add, svg, visible } from "./dom.js";

function label(parent, text, attributes, length = 13) {
  const characters = [...visible(text)];
  const shown = characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
  return add(parent, "text", attributes).text(shown);
}

/** `roles` has at, previous, next, before and after. They are drawn in the order of the text. */
export function roleGraph(id, [at, previous, next, before, after]) {
  const columns = Object.entries({ before, previous, at, next, after });
  const drawing = svg(580, 270, `Role graph of feature ${id}`);
  const length = d3.scaleLinear([0, d3.max(columns.flatMap(([, edges]) => edges.map(([, score]) => score)))], [0, 104]);
  add(drawing, "text", { x: 290, y: 14, "font-weight": "bold" }).text(`feature ${id}`);
  columns.forEach(([role, edges], column) => {
    const left = 6 + 116 * column;
    const fill = color(role === "at" ? 1 : 4);
    add(drawing, "path", { d: `M290 20C290 45 ${left + 52} 25 ${left + 52} 50`, fill: "none", stroke: "#999" });
    add(drawing, "text", { x: left + 52, y: 64 }).text(role);
    edges.forEach(([text, score], i) => {
      const y = 74 + 24 * i;
      add(drawing, "rect", { x: left, y, width: 104, height: 20, fill: "#f1f3f5" });
      add(drawing, "rect", { x: left, y, width: length(score), height: 20, fill, opacity: 0.65 });
      label(drawing, text, { x: left + 4, y: y + 14, "text-anchor": "start" })
        .append("title")
        .text(`${visible(text)}: ${score}`);
    });
  });
  return drawing;
}

export function cooccurrenceGraph(graph, width = 1000) {
  const height = 400;
  const radius = d3.scaleSqrt([0, graph.nodes[0]?.[1] ?? 1], [0, 16]);
  const nodes = graph.nodes.map(([text, times]) => ({ text, times }));
  const links = d3.range(0, graph.edges.length, 3).map((i) => {
    const [source, target, weight] = graph.edges.slice(i, i + 3);
    return { source, target, weight };
  });
  const strength = ({ weight }) => weight / links[0].weight;
  d3.forceSimulation(nodes)
    .force(
      "link",
      d3
        .forceLink(links)
        .distance(70)
        .strength((one) => 0.3 * strength(one)),
    )
    .force("charge", d3.forceManyBody().strength(-160))
    .force("collide", d3.forceCollide(30))
    .force("x", d3.forceX().strength(0.08))
    .force("y", d3.forceY().strength(0.14))
    .stop()
    .tick(250);
  const x = d3.scaleLinear(
    d3.extent(nodes, (node) => node.x),
    [50, width - 50],
  );
  const y = d3.scaleLinear(
    d3.extent(nodes, (node) => node.y),
    [22, height - 36],
  );
  const drawing = svg(width, height, "Co-occurrence graph");
  for (const one of links) {
    const d = `M${x(one.source.x)} ${y(one.source.y)}L${x(one.target.x)} ${y(one.target.y)}`;
    add(drawing, "path", {
      d,
      stroke: color(0),
      opacity: 0.12 + 0.6 * strength(one),
      "stroke-width": 0.7 + 3 * strength(one),
    });
  }
  for (const node of nodes) {
    const circle = add(drawing, "circle", {
      cx: x(node.x),
      cy: y(node.y),
      r: Math.max(radius(node.times), 2),
      fill: color(0),
      stroke: "#fff",
    });
    circle.append("title").text(`${visible(node.text)}: ${node.times}`);
  }
  for (const node of nodes) {
    const place = { x: x(node.x), y: y(node.y) + radius(node.times) + 13 };
    label(drawing, node.text, { ...place, stroke: "#fff", "stroke-width": 3 });
    label(drawing, node.text, place);
  }
  return drawing;
}

export function histogram({ histogram: counts, bin_width: binWidth }, counted) {
  const bins = counts.findLastIndex((times) => times > 0) + 1;
  const x = d3.scaleLinear([0, bins * binWidth], [56, 400]);
  const y = d3.scaleLog([0.6, Math.max(d3.max(counts), 10)], [228, 10]);
  const drawing = svg(410, 270, `Histogram of the ${counted}`);
  counts.forEach((times, bin) => {
    if (times > 0)
      add(drawing, "rect", {
        x: x(bin * binWidth) + 0.5,
        y: y(times),
        width: 344 / bins - 1,
        height: 228 - y(times),
        fill: color(0),
      });
  });
  const decades = d3.range(Math.floor(Math.log10(y.domain()[1])) + 1).map((power) => 10 ** power);
  add(drawing, "g", { transform: "translate(0 228)" }).call(d3.axisBottom(x).ticks(6));
  add(drawing, "g", { transform: "translate(56 0)" }).call(
    d3.axisLeft(y).tickValues(decades).tickFormat(d3.format("~s")),
  );
  add(drawing, "text", { x: 228, y: 264 }).text("activation");
  add(drawing, "text", { transform: "translate(14 119) rotate(-90)" }).text("tokens");
  return drawing;
}
