// Families and clusters: the list of all, and one of them.

import { loadExplanations, openAtlas, withScore } from "./atlas.js";
import { contextLine, highestIn, noContexts } from "./contexts.js";
import { site } from "./data.js";
import { button, count, decimals, facts, h, link, note, prose, table } from "./dom.js";
import { liveSection } from "./live_feature.js";
import { quickList } from "./neuronpedia.js";

const kinds = {
  family: {
    one: "Family",
    all: "Families",
    stability: "how well it is found again when the documents are resampled, from 0 to 1",
    prototypes: "The members that are nearest to most others, each with its strongest context.",
  },
  cluster: {
    one: "Cluster",
    all: "Clusters",
    stability: "how well k-means finds it again in half of the points, from 0 to 1",
    prototypes: "The members nearest its centre, each with its strongest context.",
  },
};

/** The prototypes first, and then the firmest members. */
export function membersOf(atlas, kind, group) {
  const { of, prototypes, membership } = atlas.map[kind];
  const others = atlas.rows.filter((row) => of[row] === group && !prototypes[group].includes(row));
  return [...prototypes[group], ...(membership ? others.sort((a, b) => membership[b] - membership[a]) : others)];
}

export function groupTable(atlas, kind, groups, first) {
  const { sizes, stability, motifs, prototypes } = atlas.map[kind];
  const isLast = (group) => kind === "family" && atlas.map.high_norm_families.includes(group);
  const cells = (group) => [
    atlas.groupLink(kind, group),
    motifs && decimals(motifs[group][2]),
    count(sizes[group]),
    stability?.[group].toFixed(2),
    prototypes[group].slice(0, 3).map((row) => [atlas.featureLink(row), " "]),
  ];
  return table(
    [kind, motifs && "score", "size", stability && "stability", "prototypes"],
    groups.toSorted((a, b) => isLast(a) - isLast(b)),
    cells,
    first,
  );
}

export const assignedGroups = (atlas, kind) =>
  d3.range(atlas.map[kind].names.length).filter((group) => !atlas.isUnassigned(kind, group));

async function prototypeContexts(atlas, rows) {
  const details = await Promise.all(rows.map((row) => atlas.details(row)));
  const line = ([, { contexts }], i) => contextLine(contexts[0], highestIn(contexts), atlas.featureLink(rows[i]));
  return details[0][1].contexts.length ? h("ol", { class: "contexts" }, details.map(line)) : note(noContexts());
}

async function groupList(atlas, kind) {
  const single = atlas.rows.filter((row) => atlas.isUnassigned(kind, atlas.map[kind].of[row]));
  return [
    atlas.isPaper && h("div", { class: "controls" }, atlas.kernelMenu()),
    atlas.map[kind].stability && note(`Stability is ${kinds[kind].stability}.`),
    groupTable(atlas, kind, assignedGroups(atlas, kind), 100),
    single.length > 0 && [
      h("h2", {}, `Unassigned features (${count(single.length)})`),
      atlas.table(single, await loadExplanations()),
    ],
  ];
}

export async function groupView({ path: [kind, number], query }) {
  const atlas = await openAtlas(kind === "cluster" ? { kernel: "", ...query } : query);
  const words = kinds[kind];
  const groups = atlas.map[kind];
  const whose = atlas.isPaper ? ` of ${atlas.kernel}` : "";
  if (!number) return { title: `${words.all}${whose}`, content: await groupList(atlas, kind) };
  const group = Number(number);
  if (groups.names[group] === undefined) throw new Error(`The ${atlas.kernel} map has no ${kind} ${number}.`);
  const explanations = await loadExplanations();
  const rows = membersOf(atlas, kind, group);
  const ids = rows.map((row) => atlas.index.ids[row]);
  const more = groups.membership ? [["membership", (row) => `${groups.membership[row]}%`]] : [];
  const onMap = atlas.address("map", { layout: kind === "cluster" ? "pca" : undefined, mark: `${kind}-${group}` });
  const isOfTheRun = kind === "family" && atlas.kernel === site.main_kernel;
  const stability = groups.stability?.[group].toFixed(2);
  const [motif, score = null, nameScore = null] = groups.motifs?.[group] ?? [];
  const content = [
    h("p", { class: "name" }, prose(withScore(groups.names[group], nameScore))),
    note(words.prototypes),
    await prototypeContexts(atlas, groups.prototypes[group]),
    facts([
      ["Motif", groups.motifs && prose(withScore(motif || "none", score))],
      ["Size", [`${count(rows.length)} features; `, link(onMap, "show on the map")]],
      [
        "Stability",
        stability ? `${stability}: ${words.stability}` : "not measured: only role's families are resampled",
      ],
      ["Neuronpedia", quickList(`${kind} ${group}`, ids)],
      ["Rename it", isOfTheRun && h("code", {}, `mechgraph rename RUN --family ${group} "A name"`)],
    ]),
    isOfTheRun && liveSection({ family: group }),
    h(
      "h2",
      {},
      "Members ",
      button("Save CSV", () => atlas.saveCsv(`${atlas.kernel}-${kind}-${group}.csv`, rows, explanations)),
    ),
    atlas.table(rows, explanations, more),
  ];
  return { title: `${words.one} ${group}${whose}`, content };
}
