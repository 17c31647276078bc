// One prompt's attribution graph, whose groups open into features.

import { changed, opens, toggle } from "./address.js";
import { button, facts, h, link, note, percent, prose, saveSvg, signed, table, token, visible } from "./dom.js";
import { drawGraph, unitsOf } from "./graph_drawing.js";
import { groupEditor } from "./live_graph.js";

function nodeTitle({ kind, layer, index, position, name }) {
  if (kind === "feature") return `${layer}:${index}@${position}`;
  return kind === "error" ? `error ${layer}@${position}` : `${kind} ${visible(name)}`;
}

/** In its run's report. A feature without a graph has none. */
function pageLink(node, { pages }) {
  const page = node.kind === "feature" && node.family !== null && pages[node.layer];
  return page && link(`${page}#/feature/${node.index}`, "page");
}

const nodeLink = (node) => link(changed({ unit: node.unit, node: node.node }), nodeTitle(node));

function memberTable({ members }, graph) {
  const total = d3.sum(graph.logits, ({ probability }) => probability);
  const cells = (node) => [
    nodeLink(node),
    pageLink(node, graph),
    percent(node.influence / total),
    ...[node.fires_on ?? "", node.name ?? "", node.promotes ?? ""].map(prose),
  ];
  const header = ["node", "", "influence", "fires on", "name", "promotes"];
  return h("div", { class: "members" }, table(header, members, cells, 12));
}

function ablationTable({ ablated }, { logits, measured }) {
  const cells = ([i, { text, probability }]) => [
    token(text),
    signed(ablated.predicted[i]),
    signed(ablated.true[i]),
    `${percent(probability)} to ${percent(ablated.probabilities[i])}`,
  ];
  return [
    h("h3", {}, "When it is ablated"),
    table(["logit", "predicted", measured, "probability"], [...logits.entries()], cells, 3),
  ];
}

function flowTable(title, flows, end, units) {
  const cells = (flow) => [
    link(changed({ unit: flow[end], node: undefined }), prose(units.get(flow[end]).title)),
    `${units.get(flow[end]).position}`,
    d3.format("+.2~p")(flow.flow),
  ];
  return flows.length > 0 && table([title, "position", "flow"], flows, cells, 6);
}

function unitPanel(unit, graph, units) {
  const { key, kind, group, position } = unit;
  const into = graph.flows.filter(({ target }) => target === key);
  const outOf = graph.flows.filter(({ source }) => source === key);
  return [
    h("h2", {}, prose(unit.title), " ", link(changed({ unit: undefined, node: undefined }), "close")),
    facts([
      ["At", [`${position} `, token(graph.tokens[position])]],
      ["To intervene", group && `--intervene group:${group.group}`],
      ["Promotes", group?.promotes.length > 0 && group.promotes.map((text) => [token(text), " "])],
    ]),
    kind !== "token" && kind !== "logit" && memberTable(unit, graph),
    group && ablationTable(group, graph),
    flowTable("from", into, "source", units),
    flowTable("to", outOf, "target", units),
  ];
}

function nodePanel(node, graph, units) {
  const byNumber = new Map(graph.nodes.map((each) => [each.node, each]));
  const cells = ([number, weight]) => {
    const other = byNumber.get(number);
    return [nodeLink(other), signed(weight), prose(units.get(other.unit).title), prose(other.fires_on ?? "")];
  };
  const edges = (title, list) => list.length > 0 && table([title, "weight", "in", "fires on"], list, cells);
  return [
    h("h2", {}, nodeTitle(node), " ", pageLink(node, graph), " ", link(changed({ node: undefined }), "back")),
    facts([
      ["Name", node.name && prose(node.name)],
      ["Activation", node.kind === "feature" && node.value.toPrecision(3)],
      ["Fires on", node.fires_on && prose(node.fires_on)],
      ["Promotes", node.promotes && prose(node.promotes)],
    ]),
    edges("main edges from", node.inputs),
    edges("main edges to", node.outputs),
  ];
}

export function attributionViewer(graph, query) {
  const units = unitsOf(graph);
  const chosen = units.get(query.unit);
  const isShown = ([, unit]) => unit === chosen || query.rest === "true" || !["feature", "error"].includes(unit.kind);
  const { drawing, boxes, dots } = drawGraph(graph, new Map([...units].filter(isShown)), chosen);
  for (const [{ key }, box] of boxes) opens(box, key, { unit: key, node: undefined }).attr("tabindex", 0);
  for (const [{ node }, dot] of dots) opens(dot, `node-${node}`, { node });
  const node = chosen?.members.find((member) => `${member.node}` === query.node);
  const panel = chosen && (node ? nodePanel(node, graph, units) : unitPanel(chosen, graph, units));
  const frame = h("div", { class: "attribution" }, drawing.node());
  // A long prompt starts at its end, or at the unit that is open.
  requestAnimationFrame(() => frame.scrollTo(chosen ? chosen.x - frame.clientWidth / 2 : frame.scrollWidth, 0));
  // circuit-tracer's viewer takes its groups only from its address.
  const viewer = new URLSearchParams({ slug: graph.slug, supernodes: JSON.stringify(graph.viewer_groups) });
  return [
    h(
      "div",
      { class: "controls" },
      toggle("Errors, and features in no group", "rest", query),
      button("Save SVG", () => saveSvg(graph.slug, drawing)),
      link(`http://localhost:8041/?${viewer}`, "Open in circuit-tracer's viewer, if that is running"),
    ),
    note(
      "Each box is a group of features, above its token and at its mean layer. Click one to open it. ",
      "A line's width is the share of the prediction that flows along it: blue raises its target, and red lowers it.",
    ),
    h("div", { class: "circuit" }, frame, panel && h("div", { class: "carried" }, panel)),
    groupEditor(graph, chosen, node),
  ];
}
