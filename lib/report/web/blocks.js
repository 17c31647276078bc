// A page that lib/report/site has put together from blocks.

import { attributionViewer } from "./attribution.js";
import { circuitViewer } from "./circuit.js";
import { differences } from "./contrast.js";
import { load } from "./data.js";
import { facts, h, link, printable, prose, table } from "./dom.js";
import { explainedViewer } from "./explained.js";
import { lineageViewer } from "./lineage.js";
import { atlasOverview } from "./map.js";
import { prototypeGraphs } from "./prototype_graphs.js";

const cell = (value) => (value.href ? link(value.href, printable(value.text)) : h("bdi", {}, printable(value)));

const picture = ({ text, href }) =>
  h("figure", {}, h("figcaption", {}, prose(text), " ", link(href, "SVG")), h("img", { src: href, alt: text }));

const card = ([name, value, remark]) => h("div", {}, h("span", {}, name), h("b", {}, value), h("small", {}, remark));

const blocks = {
  heading: (text) => h("h2", {}, prose(text)),
  text: (text) => h("p", {}, prose(text)),
  warning: (text) => h("p", { class: "warning" }, prose(text)),
  lines: (text) => h("pre", {}, text.split("\n").map(printable).join("\n")),
  facts: (pairs) => facts(pairs.map(([term, value]) => [term, prose(value)])),
  cards: (cards) => h("div", { class: "cards" }, cards.map(card)),
  table: ([header, ...rows]) => table(header.map(printable), rows, (row) => row.map(cell)),
  figures: (figures) => h("div", { class: "figures" }, figures.map(picture)),
  circuits: circuitViewer,
  differences,
  explained: explainedViewer,
  attribution: attributionViewer,
  atlas: atlasOverview,
  lineage: lineageViewer,
  prototype_graphs: prototypeGraphs,
};

export async function pageView({ path, query }) {
  const page = await load(`page-${path[1]}`);
  const content = await Promise.all(page.blocks.map(([kind, block]) => blocks[kind](block, query)));
  return { title: page.title, content };
}
