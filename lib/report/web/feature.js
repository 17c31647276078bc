import { loadExplanations, openAtlas } from "./atlas.js";
import { load, site } from "./data.js";
import { count, facts, figure, h, link, named, note, percent, prose, token } from "./dom.js";
import { cooccurrenceGraph, histogram, roleGraph } from "./feature_plots.js";
import { membersOf } from "./groups.js";
import { featurePage, quickList } from "./neuronpedia.js";

function contextList(contexts) {
  if (!contexts.length) return note("There are none, since the report was drawn without the run's activations.");
  const highest = d3.max(contexts.flatMap(({ values }) => values.map(([, value]) => value)));
  const line = ({ tokens, values, center, position }) => {
    const activations = new Map(values);
    const spans = tokens.map(token);
    for (const [at, value] of values) {
      spans[at].style.background = `rgb(230 159 0 / ${0.08 + (0.77 * value) / highest})`;
      spans[at].title = value;
    }
    spans[center].classList.add("event");
    const strength = h("span", { class: "strength", title: `position ${count(position)}` }, activations.get(center));
    return h(
      "li",
      {},
      strength,
      h("span", { class: "before" }, spans.slice(0, center)),
      h("span", {}, spans.slice(center)),
    );
  };
  return h("ol", { class: "contexts" }, contexts.map(line));
}

function neighborTable(atlas, neighbors, explanations) {
  const byRow = new Map(neighbors.map(([row, similarity, ...reasons]) => [row, { similarity, reasons }]));
  const reason = ([name, adds]) => h("span", { class: "reason" }, named(name), ` +${adds.toFixed(2)}`);
  return atlas.table([...byRow.keys()], explanations, [
    ["similarity", (row) => byRow.get(row).similarity.toFixed(3)],
    ["what adds most to it", (row) => byRow.get(row).reasons.map(reason)],
  ]);
}

async function leftOut(id, explanation) {
  const { verdicts, verdict_names } = await load("search");
  if (verdicts[id] === undefined) throw new Error(`The dictionary's features go from 0 to ${verdicts.length - 1}.`);
  const why = `It is not mapped, since it is one of those ${verdict_names[verdicts[id]]}.`;
  return [h("p", {}, why), facts([explanation, ["Neuronpedia", featurePage(id)]])];
}

export async function featureView({ path, query }) {
  const id = Number(path[1]);
  const title = `Feature ${id}`;
  const [atlas, explanations] = await Promise.all([openAtlas(query), loadExplanations()]);
  const { index, map } = atlas;
  const row = atlas.rowOf(id);
  const explanation = ["Explanation", explanations.get(id)?.map((text) => h("div", {}, prose(text)))];
  if (row < 0) return { title, content: await leftOut(id, explanation) };

  const chunk = await load(`features-${Math.floor(row / index.chunk)}`);
  const [graph, profile, ...neighbors] = chunk[row % index.chunk];
  const family = map.family.of[row];
  const relatives = membersOf(atlas, "family", family).map((other) => index.ids[other]);
  const shownEdges = `${graph.edges.length / 3 < graph.all_edges ? `the ${graph.edges.length / 3} strongest of ` : ""}${count(graph.all_edges)} edges`;
  const counted = profile.contexts.length ? "activations" : "events";
  const content = [
    facts([
      ["Fires on", atlas.firesOn(row)],
      ["Rate", `${percent(index.fraction[row])} of the tokens; its graphs are from ${graph.events} events`],
      explanation,
      ["Family", [atlas.groupLink("family", family), ` (${count(relatives.length)} features)`]],
      ["Cluster", atlas.groupLink("cluster", map.cluster.of[row])],
      ["Map", link(atlas.address("map", { mark: `feature-${id}` }), "show it")],
      ["Neuronpedia", site.neuronpedia && [featurePage(id), ", ", quickList(`family ${family}`, relatives)]],
    ]),
    h("h2", {}, "Strongest contexts"),
    contextList(profile.contexts),
    h("h2", {}, "Graphs"),
    h(
      "div",
      { class: "figures" },
      figure(`feature-${id}-roles`, roleGraph(id, graph.roles), "Role graph: a bar is a token's score in that place."),
      figure(
        `feature-${id}-histogram`,
        histogram(profile, counted),
        `Its ${count(d3.sum(profile.histogram))} ${counted}.`,
      ),
      figure(
        `feature-${id}-graph`,
        cooccurrenceGraph(graph),
        `Co-occurrence graph: ${shownEdges}. Area is a token's count.`,
      ),
    ),
    h("h2", {}, "Neighbours"),
    h("div", { class: "controls" }, atlas.kernelMenu()),
    h("div", { id: "neighbors" }, neighborTable(atlas, neighbors[site.kernels.indexOf(atlas.kernel)], explanations)),
  ];
  return { title, content };
}
