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

function logitList(pairs) {
  return pairs.map(([text, value]) => h("span", { class: "reason" }, token(text), ` ${d3.format("+.2f")(value)}`));
}

function profileFacts(profile) {
  const label = ([text, share, lift]) =>
    h("span", { class: "reason" }, prose(text), ` ${percent(share)} (lift ${lift})`);
  return [
    ["In words", shares(profile.words, prose)],
    ["Labels", profile.labels?.length > 0 && profile.labels.map(label)],
    ["Promotes", profile.logits ? logitList(profile.logits.top) : note(`This run has no logits. ${toAdd}`)],
    ["Suppresses", profile.logits && logitList(profile.logits.bottom)],
  ];
}

function contextSections({ contexts, intervals, highest }) {
  const top = highestIn(contexts);
  const list = (own, id) => contextList(own, top, id);
  const bound = (i) => d3.format(".3~r")((highest * i) / intervals.length);
  const section = (interval, i) =>
    interval.count > 0 &&
    h(
      "section",
      { class: "interval" },
      h("h3", {}, `From ${bound(i)} to ${bound(i + 1)}: ${count(interval.count)} activations`),
      h("div", {}, shares(interval.tokens)),
      list(interval.contexts),
    );
  return [
    h("h2", {}, "Strongest contexts"),
    contexts.length ? list(contexts, "strongest") : note(noContexts()),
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
  const shownEdges = `${graph.edges.length / 3 < graph.all_edges ? `the ${graph.edges.length / 3} strongest of ` : ""}${count(graph.all_edges)} edges`;
  const counted = profile.contexts.length ? "activations" : "events";
  const highNorm = `high-norm tokens: ${percent(profile.high_norm_share)} of its activation is on tokens of several times the median norm`;
  const content = [
    facts([
      ["Fires on", atlas.isHighNorm(row) ? highNorm : shares(profile.tokens) || atlas.firesOn(row)],
      ["Such as", atlas.isHighNorm(row) && shares(profile.tokens)],
      ...profileFacts(profile),
      ["Rate", `${percent(index.fraction[row])} of the tokens; its graphs are from ${graph.events} events`],
      explanation,
      ["Family", [atlas.groupLink("family", family), relatives.length > 1 && ` (${count(relatives.length)} features)`]],
      ["Cluster", atlas.groupLink("cluster", map.cluster.of[row])],
      ["Map", link(atlas.address("map", { mark: `feature-${id}` }), "show it")],
      ["Neuronpedia", site.neuronpedia && [featurePage(id), ", ", quickList(`family ${family}`, relatives)]],
    ]),
    liveSection({ feature: id }),
    ...motifSection(profile, toAdd),
    ...contextSections(profile),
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
