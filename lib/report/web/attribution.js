// One prompt's attribution graph, whose groups open into features.

import { changed, opens, toggle } from "./address.js";
import { contextLine, contextList, highestIn } from "./contexts.js";
import { load, loadDetails } from "./data.js";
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

/** The strongest contexts of a feature, from its run's report. None if that has none, or is not there. */
async function contextsOf({ kind, layer, index }, { pages }) {
  if (kind !== "feature" || !pages[layer]) return [];
  try {
    const features = await load("index", pages[layer]);
    const row = features.ids.indexOf(index);
    return row < 0 ? [] : (await loadDetails(features, row, pages[layer]))[1].contexts;
  } catch {
    return [];
  }
}

/** Each member with its strongest context, which comes once it is loaded. */
function memberList({ members }, graph) {
  const total = d3.sum(graph.logits, ({ probability }) => probability);
  const entry = (node) => {
    const context = h("ol", { class: "contexts" });
    contextsOf(node, graph).then((all) => all[0] && context.append(contextLine(all[0], highestIn(all))));
    const head = [
      [nodeLink(node), " ", pageLink(node, graph)],
      ` ${percent(node.influence / total)} `,
      h("b", {}, prose(node.name || node.fires_on || "")),
    ];
    return [
      [h("div", {}, head), node.promotes && h("div", { class: "note" }, "promotes ", prose(node.promotes)), context],
    ];
  };
  return h("div", { class: "members" }, table(["member, and its influence"], members, entry, 5));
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
    kind !== "token" && kind !== "logit" && memberList(unit, graph),
    group && ablationTable(group, graph),
    flowTable("from", into, "source", units),
    flowTable("to", outOf, "target", units),
  ];
}

async function nodePanel(node, graph, units) {
  const byNumber = new Map(graph.nodes.map((each) => [each.node, each]));
  const cells = ([number, weight]) => {
    const other = byNumber.get(number);
    return [nodeLink(other), signed(weight), prose(other.name || other.fires_on || units.get(other.unit).title)];
  };
  const contexts = await contextsOf(node, graph);
  const edges = (title, list) => list.length > 0 && table([title, "weight", "name"], list, cells, 6);
  return [
    h("h2", {}, nodeTitle(node), " ", pageLink(node, graph), " ", link(changed({ node: undefined }), "back")),
    facts([
      ["Name", node.name && prose(node.name)],
      ["Activation", node.kind === "feature" && node.value.toPrecision(3)],
      ["Fires on", node.fires_on && prose(node.fires_on)],
      ["Promotes", node.promotes && prose(node.promotes)],
    ]),
    contexts.length > 0
      ? [h("h3", {}, "Strongest contexts"), contextList(contexts, highestIn(contexts), "strongest")]
      : node.kind === "feature" &&
        note("Its contexts come from the report of its transcoder's run, which has none here."),
    edges("main edges from", node.inputs),
    edges("main edges to", node.outputs),
  ];
}

/** Draws the graph to the size of its frame, and again when the window changes. */
function graphFrame(graph, units, chosen) {
  const frame = h("div", { class: "attribution fitted" });
  let drawnWidth;
  const draw = () => {
    if (!frame.isConnected || frame.clientWidth === drawnWidth) return;
    drawnWidth = frame.clientWidth;
    const room = innerHeight - (frame.getBoundingClientRect().top + scrollY) - 8;
    const { drawing, boxes } = drawGraph(graph, units, chosen, drawnWidth, room);
    for (const [{ key }, box] of boxes) opens(box, key, { unit: key, node: undefined }).attr("tabindex", 0);
    frame.replaceChildren(drawing.node());
  };
  return Object.assign(frame, { fit: draw });
}

export async function attributionViewer(graph, query) {
  const units = unitsOf(graph);
  const chosen = units.get(query.unit);
  const isShown = ([, unit]) => unit === chosen || query.rest === "true" || !["feature", "error"].includes(unit.kind);
  const frame = graphFrame(graph, new Map([...units].filter(isShown)), chosen);
  const node = chosen?.members.find((member) => `${member.node}` === query.node);
  const help = [
    note("Each yellow box is a group of features. It stands in the row of its mean layer (L), and names its token."),
    note(
      "A line's width is the share of the prediction that flows up along it: blue raises its target, and red lowers it.",
    ),
    note("Point at a box to follow its lines, and click it to see its members."),
  ];
  const panel = chosen && (node ? await nodePanel(node, graph, units) : unitPanel(chosen, graph, units));
  // circuit-tracer's viewer takes its groups only from its address.
  const viewer = new URLSearchParams({ slug: graph.slug, supernodes: JSON.stringify(graph.viewer_groups) });
  return [
    h(
      "div",
      { class: "controls" },
      toggle("Errors, and features in no group", "rest", query),
      button("Save SVG", () => saveSvg(graph.slug, d3.select(frame).select("svg"))),
      link(`http://localhost:8041/?${viewer}`, "Open in circuit-tracer's viewer, if that is running"),
    ),
    h("div", { class: "circuit" }, frame, h("div", { class: "carried" }, panel || help)),
    groupEditor(graph, chosen, node),
  ];
}
