import { loadExplanations, openAtlas } from "./atlas.js";
import { contextList, highestIn, noContexts } from "./contexts.js";
import { load, site } from "./data.js";
import { count, decimals, facts, figure, h, link, named, note, percent, prose, token } from "./dom.js";
import { likenessNames } from "./duplicates.js";
import { cooccurrenceGraph, histogram, roleGraph } from "./feature_plots.js";
import { membersOf } from "./groups.js";
import { liveSection } from "./live_feature.js";
import { motifSection } from "./motif.js";
import { featurePage, quickList } from "./neuronpedia.js";

const toAdd = "`mechgraph run` with this run's config.ini and folder adds them, or says why it cannot.";

/** Pairs of a text and its share. */
const shares = (pairs, show = token) =>
  pairs?.length > 0 && pairs.map(([text, share]) => h("span", { class: "reason" }, show(text), ` ${percent(share)}`));

/** The tokens that the feature's direction raises and lowers most. */
function logitColumns({ logits }) {
  if (!logits) return note(`This run has no logits. ${toAdd}`);
  const column = (title, id, pairs) => {
    const row = ([text, value]) => h("li", {}, token(text), h("span", {}, d3.format("+.2f")(value)));
    return h("div", {}, h("h3", {}, title), h("ol", { id }, pairs.map(row)));
  };
  return h(
    "div",
    { class: "logits" },
    column("Promotes", "promotes", logits.top),
    column("Suppresses", "suppresses", logits.bottom),
  );
}

function profileFacts(profile) {
  const label = ([text, share, lift]) =>
    h("span", { class: "reason" }, prose(text), ` ${percent(share)} (lift ${lift})`);
  return [
    ["In words", shares(profile.words, prose)],
    ["Labels", profile.labels?.length > 0 && profile.labels.map(label)],
  ];
}

function strongestSection({ contexts }) {
  return [
    h("h2", {}, "Strongest contexts ", contexts.length > 0 && h("small", { class: "note" }, "a click opens one")),
    contexts.length ? contextList(contexts, highestIn(contexts), "strongest") : note(noContexts()),
  ];
}

function rangeSections({ contexts, intervals, highest }) {
  const bound = (i) => d3.format(".3~r")((highest * i) / intervals.length);
  const section = (interval, i) =>
    interval.count > 0 &&
    h(
      "section",
      { class: "interval" },
      h("h3", {}, `From ${bound(i)} to ${bound(i + 1)}: ${count(interval.count)} activations`),
      h("div", {}, shares(interval.tokens)),
      contextList(interval.contexts, highestIn(contexts)),
    );
  return [
    h("h2", {}, "Over its whole range"),
    intervals
      ? [note("What it fires on at each strength, and contexts drawn at random."), ...intervals.map(section).reverse()]
      : note(`This run has no contexts by interval. ${toAdd}`),
  ];
}

function neighborTable(atlas, neighbors, explanations) {
  const byRow = new Map(
    neighbors.map(([row, similarity, likeness, ...reasons]) => [row, { similarity, likeness, reasons }]),
  );
  const reason = ([name, adds]) => h("span", { class: "reason" }, named(name), ` +${adds.toFixed(2)}`);
  const figures = likenessNames.map((name, i) => [name, (row) => decimals(byRow.get(row).likeness[i])]);
  return atlas.table([...byRow.keys()], explanations, [
    ["similarity", (row) => byRow.get(row).similarity.toFixed(3)],
    ...figures,
    ["what adds most to the similarity", (row) => byRow.get(row).reasons.map(reason)],
  ]);
}

function describedSo({ text, byline, scores }) {
  const about = [byline, ...scores].map((line) => h("div", { class: "note" }, prose(line)));
  return h("div", { class: "description" }, prose(text), about);
}

async function leftOut(id, explanation) {
  const { verdicts, verdict_names } = await load("search");
  if (verdicts[id] === undefined) throw new Error(`The dictionary's features go from 0 to ${verdicts.length - 1}.`);
  const why = `It is not mapped, since it is one of those ${verdict_names[verdicts[id]]}.`;
  return [h("p", {}, why), facts([explanation, ["Neuronpedia", featurePage(id)]]), liveSection({ feature: id })];
}

function paperSection(atlas, row, graph) {
  const cut = graph.edges.length / 3 < graph.all_edges ? `the ${graph.edges.length / 3} strongest of ` : "";
  const caption = `Co-occurrence graph: ${cut}${count(graph.all_edges)} edges, from ${graph.events} activations. Area is a token's count.`;
  return h(
    "details",
    { class: "paper", open: atlas.isPaper },
    h("summary", {}, "Paper"),
    note("What the feature-graph paper makes of it. The kernel decides its neighbours, its family and its cluster."),
    h("div", { class: "controls" }, atlas.kernelMenu()),
    facts([["Cluster", atlas.groupLink("cluster", atlas.map.cluster.of[row])]]),
    figure(`feature-${atlas.index.ids[row]}-graph`, cooccurrenceGraph(graph), caption),
  );
}

export async function featureView({ path, query }) {
  const id = Number(path[1]);
  const [atlas, explanations] = await Promise.all([openAtlas(query), loadExplanations()]);
  const { index, map } = atlas;
  const row = atlas.rowOf(id);
  const name = row < 0 ? site.feature_names[id] : atlas.scoredName(row);
  const title = `Feature ${id}${name ? `: ${name}` : ""}`;
  const explanation = ["Description", explanations.get(id)?.map(describedSo)];
  if (row < 0) return { title, content: await leftOut(id, explanation) };

  const [graph, profile, ...neighbors] = await atlas.details(row);
  const family = map.family.of[row];
  const relatives = (family < 0 ? [row] : membersOf(atlas, "family", family)).map((other) => index.ids[other]);
  const counted = profile.contexts.length ? "activations" : "events";
  const highNorm = `high-norm tokens: ${percent(profile.high_norm_share)} of its activation is on tokens of several times the median norm`;
  const about = facts([
    ["Fires on", atlas.isHighNorm(row) ? highNorm : shares(profile.tokens) || atlas.firesOn(row)],
    ["Such as", atlas.isHighNorm(row) && shares(profile.tokens)],
    ...profileFacts(profile),
    ["Rate", `${percent(index.fraction[row])} of the tokens`],
    explanation,
    ["Family", [atlas.groupLink("family", family), relatives.length > 1 && ` (${count(relatives.length)} features)`]],
    ["Map", link(atlas.address("map", { mark: `feature-${id}` }), "show it")],
    ["Neuronpedia", site.neuronpedia && [featurePage(id), ", ", quickList(`family ${family}`, relatives)]],
  ]);
  const roles = "The tokens on, before and after which it fires. A bar is a token's score in that place.";
  const total = `Its ${count(d3.sum(profile.histogram))} ${counted}.`;
  const content = [
    h("div", { class: "dashboard" }, about, logitColumns(profile)),
    liveSection({ feature: id }),
    ...strongestSection(profile),
    h(
      "div",
      { class: "figures" },
      figure(`feature-${id}-roles`, roleGraph(id, graph.roles), roles),
      figure(`feature-${id}-histogram`, histogram(profile, counted), total),
    ),
    ...motifSection(profile, toAdd),
    ...rangeSections(profile),
    h("h2", {}, "Neighbours"),
    h("div", { id: "neighbors" }, neighborTable(atlas, neighbors[site.kernels.indexOf(atlas.kernel)], explanations)),
    paperSection(atlas, row, graph),
  ];
  return { title, content };
}
