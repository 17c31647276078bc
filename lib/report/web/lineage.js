// A set's families through its layers: a column for each layer, and a ribbon where a family goes on in the next.
import { changed, chosen, menu } from "./address.js";
import { color, load } from "./data.js";
import { add, button, count, h, link, note, printable, prose, saveCsv, saveSvg, svg, table } from "./dom.js";
import { shortened } from "./text_fitting.js";

const [pitch, barWidth, gap, top] = [150, 9, 2, 44];
/** What happens to a family, with its colour's place in the palette. */
const events = { born: 2, splits: 1, merges: 3, ends: 5, persists: 0, unclear: 9 };
const eventOf = ({ origin, fate }) =>
  origin === "born" ? origin : fate !== "last" ? fate : origin === "unclear" ? origin : "persists";

/** Each family as a node with its links `before` and `after`. A link's `size` is the number of features that it carries. */
function nodesOf(layers) {
  const columns = layers.map((layer, column) =>
    layer.families.map((family) => ({
      ...family,
      layer,
      column,
      key: `${column}-${family.family}`,
      before: [],
      after: [],
    })),
  );
  const byKey = new Map(columns.flat().map((node) => [node.key, node]));
  layers.forEach((layer, column) => {
    for (const { from, to, forward, backward } of layer.links) {
      const [source, target] = [byKey.get(`${column}-${from}`), byKey.get(`${column + 1}-${to}`)];
      const ribbon = { source, target, size: (forward * source.size + backward * target.size) / 2 };
      source.after.push(ribbon);
      target.before.push(ribbon);
    }
  });
  return columns;
}

/** Gives each node its `y` and `height`, beside the nodes that it is linked with. Returns the pixels of a feature. */
function place(columns) {
  const unit = Math.min(700 / d3.max(columns, (nodes) => d3.sum(nodes, (node) => node.size)), 4);
  const stack = (nodes) => {
    let y = top;
    for (const node of nodes) {
      Object.assign(node, { y, height: Math.max(node.size * unit, 2) });
      y += node.height + gap;
    }
  };
  const sweep = (ordered, links, end) => {
    for (const nodes of ordered) {
      const pull = (node) =>
        d3.sum(node[links], (one) => one.size * (one[end].y + one[end].height / 2)) /
        d3.sum(node[links], (one) => one.size);
      const wanted = new Map(nodes.map((node) => [node, pull(node) || node.y + node.height / 2]));
      stack(nodes.sort((a, b) => wanted.get(a) - wanted.get(b)));
    }
  };
  columns.forEach(stack);
  for (let round = 0; round < 4; round++) {
    sweep(columns.toReversed(), "after", "target");
    sweep(columns, "before", "source");
  }
  return unit;
}

/** The node, with all that it comes from and all that comes of it. */
function relativesOf(node) {
  const reach = (links, end) => {
    const found = new Set([node]);
    for (const each of found) for (const one of each[links]) found.add(one[end]);
    return found;
  };
  return new Set([...reach("before", "source"), ...reach("after", "target")]);
}

function draw(layers, columns) {
  const unit = place(columns);
  const height = (d3.max(columns.flat(), (node) => node.y + node.height) ?? top) + 8;
  const drawing = svg(
    Math.max(pitch * columns.length, 80 * Object.keys(events).length),
    height,
    "Families across layers",
  )
    .attr("font-size", 11)
    .attr("text-anchor", "start");
  Object.entries(events).forEach(([name, shade], i) => {
    add(drawing, "rect", { x: 80 * i, y: 2, width: barWidth, height: 10, fill: color(shade) });
    add(drawing, "text", { x: 80 * i + 14, y: 11 }).text(name);
  });
  const middle = (node) => node.y + node.height / 2;
  for (const { source, target, size } of columns.flat().flatMap((node) => node.after)) {
    const [from, to] = [pitch * source.column + barWidth, pitch * target.column];
    const d = `M${from} ${middle(source)}C${(from + to) / 2} ${middle(source)} ${(from + to) / 2} ${middle(target)} ${to} ${middle(target)}`;
    const width = Math.max(Math.min(size * unit, source.height, target.height), 1);
    add(drawing, "path", { d, fill: "none", stroke: "#8a949e", "stroke-opacity": 0.3, "stroke-width": width });
  }
  const runs = layers.map(({ run }) => printable(run));
  // What all names end with, such as their hook, tells none apart.
  const ending = /\.[^.]*$/.exec(runs[0])?.[0] ?? "";
  const shared = runs.every((run) => run.endsWith(ending)) ? ending.length : 0;
  runs.forEach((run, column) => {
    const text = shortened(run.slice(0, run.length - shared), pitch - 20, 11);
    add(drawing, "text", { x: pitch * column, y: top - 8, "font-weight": "bold" }).text(text);
  });
  for (const node of columns.flat()) {
    const x = pitch * node.column;
    const group = add(drawing, "a", { href: changed({ follow: node.key }), tabindex: -1 });
    group.append("title").text(`${node.family} ${node.name}: ${node.size} features`);
    add(group, "rect", { x, y: node.y, width: barWidth, height: node.height, fill: color(events[eventOf(node)]) });
    if (node.height + gap >= 11)
      add(group, "text", { x: x + barWidth + 3, y: middle(node) + 4 }).text(
        shortened(node.name, pitch - barWidth - 8, 11),
      );
  }
  return drawing;
}

function familyTable(nodes) {
  const name = (node) => link(`${node.layer.href}#/family/${node.family}`, `${node.family} `, prose(node.name));
  const cells = (node) => [
    prose(node.layer.run),
    name(node),
    count(node.size),
    node.origin,
    node.fate,
    node.after.map(({ target }) => h("div", {}, name(target))),
    link(changed({ follow: node.key, event: undefined }), "follow"),
  ];
  return table(["run", "family", "size", "origin", "fate", "goes on as", ""], nodes, cells);
}

export async function lineageViewer(_block, query) {
  const layers = await load("lineage");
  const all = nodesOf(layers);
  const followed = all.flat().find((node) => node.key === query.follow);
  const relatives = followed && relativesOf(followed);
  const columns = all.map((nodes) => nodes.filter((node) => !followed || relatives.has(node)));
  const shown = new Set(columns.flat());
  for (const node of shown) {
    node.before = node.before.filter(({ source }) => shown.has(source));
    node.after = node.after.filter(({ target }) => shown.has(target));
  }
  const choices = [["any", "all families"], ...Object.keys(events).map((name) => [name, name])];
  const event = chosen(query.event, choices);
  const listed = [...shown].filter(({ origin, fate }) => ["any", origin, fate].includes(event));
  const drawing = draw(layers, columns);
  const save = () =>
    saveCsv("lineage.csv", [
      ["run", "family", "name", "size", "origin", "fate"],
      ...listed.map((node) => [node.layer.run, node.family, node.name, node.size, node.origin, node.fate]),
    ]);
  return [
    note(
      "A bar is a family of at least five features. A ribbon joins two families if a third of one's members have their ",
      "counterparts in the other. A family without one is born or ends only if fewer of its members have a mutual match ",
      "than chance explains, and else is unclear. Each kind of hook is followed apart. Click a family to follow it alone. ",
      followed && link(changed({ follow: undefined }), "Show all families again."),
    ),
    h("div", { class: "wide" }, drawing.node()),
    h(
      "div",
      { class: "controls" },
      menu("List", "event", event, choices),
      button("Save SVG", () => saveSvg("lineage", drawing)),
      button("Save CSV", save),
    ),
    familyTable(listed),
  ];
}
