// The map's controls, colours and legend. scatter.js draws it.

import { chosen, menu } from "./address.js";
import { openAtlas, unassigned } from "./atlas.js";
import { heldText } from "./contexts.js";
import { color, site } from "./data.js";
import { button, count, h, link, note, percent, printable, prose, saveSvg } from "./dom.js";
import { assignedGroups, groupTable } from "./groups.js";
import { Scatter } from "./scatter.js";

const layouts = [
  ["islands", "islands of families"],
  ["pca", "kernel PCA"],
];

/** Each gives a row's colour, and the legend as [colour, text, address]. */
const colorings = {
  family: (atlas) => byGroup(atlas, "family"),
  cluster: (atlas) => byGroup(atlas, "cluster"),
  type: ({ index }) => ({
    of: (row) => color(index.type[row]),
    legend: index.type_names.map((name, type) => [color(type), name]),
  }),
  rate: ({ index }) => {
    const scale = d3.scaleLog(d3.extent(index.fraction), [0, 1]);
    const shade = (place) => d3.interpolateViridis(0.95 - Math.round(place * 19) / 20);
    return {
      of: (row) => shade(scale(index.fraction[row])),
      legend: [1, 0.75, 0.5, 0.25, 0].map((place) => [shade(place), `${percent(scale.invert(place))} of the tokens`]),
    };
  },
};

function byGroup(atlas, kind) {
  const groups = atlas.map[kind];
  const colors = groups.labels.map((_, group) => atlas.groupColor(kind, group));
  const entry = (group) => [colors[group], `${group} ${groups.labels[group]}`, atlas.address(`${kind}/${group}`)];
  const legend = assignedGroups(atlas, kind).slice(0, site.palette.length).map(entry);
  if (colors.includes(unassigned) || groups.of.includes(-1)) legend.push([unassigned, "unassigned"]);
  return { of: (row) => colors[groups.of[row]] ?? unassigned, legend };
}

/** By the value that holds most of a feature's activation. The palette's last colour is for all rarer ones. */
function byLabel(atlas, { name, values, of }) {
  const last = site.palette.length - 1;
  const entry = (value, i) => [color(i), printable(value), atlas.address("search", { q: `${name}=${value}` })];
  const legend = values.slice(0, last).map(entry);
  if (values.length > last) legend.push([color(last), "another"]);
  legend.push([unassigned, "none has half of its activation"]);
  return { of: (row) => (of[row] < 0 ? unassigned : color(Math.min(of[row], last))), legend };
}

/** As { x, y, reach, text, whole }, the most wanted first. `whole` takes the place of `text` where there is room. */
function labelsOf(atlas, layout, coloring) {
  const { map } = atlas;
  if (layout === "islands") {
    const label = (family) => {
      const [x, y, reach] = map.islands.discs[family];
      const text = map.family.labels[family];
      if (map.given.includes(family)) return { x, y, reach: Infinity, text };
      const name = map.family.names[family];
      return { x, y, reach, text: text.replace(" …", "…"), whole: name.split(", ").length > 2 ? name : text };
    };
    return [...new Set([...map.given, ...assignedGroups(atlas, "family")])].map(label);
  }
  return (map[coloring]?.prototypes ?? []).slice(0, 20).map(([row], group) => ({
    x: map.pca.x[row],
    y: map.pca.y[row],
    reach: Infinity,
    text: `${group}`,
  }));
}

/** `mark` is such as "family-3" or "feature-12". */
function markedRows(atlas, mark = "") {
  const [kind, number] = mark.split("-");
  if (kind === "feature") return [atlas.rowOf(Number(number))].filter((row) => row >= 0);
  return ["family", "cluster"].includes(kind)
    ? atlas.rows.filter((row) => `${atlas.map[kind].of[row]}` === number)
    : [];
}

function tooltip(atlas, row) {
  const { index, map } = atlas;
  return [
    h("div", {}, h("b", {}, `${index.ids[row]} `), atlas.firesOn(row)),
    h(
      "div",
      {},
      `on ${percent(index.fraction[row])} of the tokens`,
      atlas.isPaper && `; cluster ${map.cluster.of[row]}`,
    ),
    atlas.featureName(row) && h("div", {}, prose(atlas.scoredName(row))),
    h("div", {}, atlas.groupLink("family", map.family.of[row])),
  ].filter(Boolean);
}

function mapPanel(atlas, query) {
  const layout = chosen(atlas.isPaper && query.layout, layouts);
  const colors = [
    ["family", "family"],
    ...atlas.index.fields.map(({ name }, i) => [`label${i}`, `label: ${printable(name)}`]),
    ["rate", "firing rate"],
    atlas.isPaper && ["cluster", "cluster"],
    atlas.isPaper && atlas.index.type && ["type", "token type"],
  ].filter(Boolean);
  const coloring = chosen(query.color ?? (layout === "pca" ? "cluster" : "family"), colors);
  const { of, legend } = colorings[coloring]?.(atlas) ?? byLabel(atlas, atlas.index.fields[coloring.slice(5)]);
  const scatter = new Scatter({
    points: atlas.map[layout],
    hasAxes: layout === "pca",
    share: atlas.rows.length / atlas.map.features,
    colors: atlas.rows.map(of),
    labels: labelsOf(atlas, layout, coloring),
    marked: markedRows(atlas, query.mark),
    describe: (row) => tooltip(atlas, row),
    open: (row) => atlas.featureLink(row).click(),
  });
  const entry = ([background, text, href]) => {
    const content = [h("span", { class: "swatch", style: { background } }), h("bdi", {}, text)];
    return h("li", {}, href ? link(href, content) : content);
  };
  const controls = [
    atlas.isPaper && [atlas.kernelMenu(), menu("Layout", "layout", layout, layouts, ["at"])],
    menu("Colour", "color", coloring, colors),
    button("Save SVG", () => saveSvg(`map-${atlas.kernel}-${layout}-${coloring}`, scatter.asSvg(legend))),
  ];
  return [
    h("div", { class: "controls" }, controls),
    scatter.element,
    h("ul", { class: "legend" }, legend.map(entry)),
    note(
      atlas.isPaper && `${atlas.map.about} `,
      `Each dot is one of ${count(atlas.map.features)} features. `,
      atlas.rows.length < atlas.map.features && [
        `This page draws ${count(atlas.rows.length)} of them, and `,
        link(atlas.address("map"), "the map"),
        " all. ",
      ],
      layout === "islands" &&
        "An island is a family: features that fire on like tokens in like surroundings. It lies beside related families, but distances are no measure. A pale island is unstable. ",
      "Drag and scroll, or use the arrow keys, +, − and 0. A click opens a feature, as does Enter for the ringed one.",
    ),
  ];
}

export async function mapView({ query }) {
  return { title: "Map", content: h("div", { class: "tall" }, mapPanel(await openAtlas(query), query)) };
}

export async function atlasOverview(_block, query) {
  const atlas = await openAtlas(query, site.has_preview);
  const { sizes, stability } = atlas.map.family;
  // Any few features are easily found again.
  const large = assignedGroups(atlas, "family").filter((family, rank) => rank < 10 || sizes[family] >= 10);
  const ranked = stability ? large.sort((a, b) => stability[b] - stability[a]) : large;
  return [
    h("p", { id: "held-text", class: "note" }, heldText(atlas.index.held_text)),
    mapPanel(atlas, query),
    h("h2", {}, stability ? "The firmest families" : "The largest families"),
    ranked.length
      ? groupTable(atlas, "family", ranked, 10)
      : note("None: the text does not tie any features together."),
  ];
}
