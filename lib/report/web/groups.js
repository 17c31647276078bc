// Families and clusters: the list of all, and one of them.

import { loadExplanations, openAtlas } from "./atlas.js";
import { button, count, facts, h, link, named, note, table } from "./dom.js";
import { quickList } from "./neuronpedia.js";

const kinds = {
  family: {
    one: "Family",
    all: "Families",
    stability: "how well it is found again when the documents are resampled, from 0 to 1",
    prototypes: "The members that are nearest to most others.",
  },
  cluster: {
    one: "Cluster",
    all: "Clusters",
    stability: "how well k-means finds it again in half of the points, from 0 to 1",
    prototypes: "The members nearest its centre.",
  },
};

/** The prototypes first, and then the firmest members. */
export function membersOf(atlas, kind, group) {
  const { of, prototypes, membership } = atlas.map[kind];
  const others = atlas.rows.filter((row) => of[row] === group && !prototypes[group].includes(row));
  return [...prototypes[group], ...(membership ? others.sort((a, b) => membership[b] - membership[a]) : others)];
}

export function groupTable(atlas, kind, first) {
  const { of, names, stability, prototypes } = atlas.map[kind];
  const sizes = names.map(() => 0);
  for (const group of of) sizes[group] += 1;
  const cells = (group) => [
    atlas.groupLink(kind, group),
    count(sizes[group]),
    stability?.[group].toFixed(2),
    prototypes[group].slice(0, 3).map((row) => [atlas.featureLink(row), " "]),
  ];
  return table([kind, "size", stability && "stability", "prototypes"], d3.range(names.length), cells, first);
}

export async function groupView({ path: [kind, number], query }) {
  const atlas = await openAtlas(query);
  const words = kinds[kind];
  const groups = atlas.map[kind];
  if (!number) {
    const content = [
      h("div", { class: "controls" }, atlas.kernelMenu()),
      groups.stability && note(`Stability is ${words.stability}.`),
      groupTable(atlas, kind, 100),
    ];
    return { title: `${words.all} of ${atlas.kernel}`, content };
  }
  const group = Number(number);
  if (groups.names[group] === undefined) throw new Error(`The ${atlas.kernel} map has no ${kind} ${number}.`);
  const explanations = await loadExplanations();
  const rows = membersOf(atlas, kind, group);
  const ids = rows.map((row) => atlas.index.ids[row]);
  const more = groups.membership ? [["membership", (row) => `${groups.membership[row]}%`]] : [];
  const onMap = atlas.address("map", { layout: kind === "cluster" ? "pca" : undefined, mark: `${kind}-${group}` });
  const stability = groups.stability?.[group].toFixed(2);
  const content = [
    facts([
      ["Name", named(groups.names[group])],
      ["Size", [`${count(rows.length)} features; `, link(onMap, "show on the map")]],
      [
        "Stability",
        stability ? `${stability}: ${words.stability}` : "not measured: only role's families are resampled",
      ],
      ["Neuronpedia", quickList(`${kind} ${group}`, ids)],
    ]),
    h("h2", {}, "Prototypes"),
    note(words.prototypes),
    atlas.table(groups.prototypes[group], explanations, more),
    h(
      "h2",
      {},
      "Members ",
      button("Save CSV", () => atlas.saveCsv(`${atlas.kernel}-${kind}-${group}.csv`, rows, explanations)),
    ),
    atlas.table(rows, explanations, more),
  ];
  return { title: `${words.one} ${group} of ${atlas.kernel}`, content };
}
