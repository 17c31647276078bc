// The features of a run as one kernel maps them. A `row` counts among the mapped features.

import { address, menu } from "./address.js";
import { color, load, loadDetails, site } from "./data.js";
import { h, link, paler, percent, prose, saveCsv, table, token } from "./dom.js";

export const unassigned = "#d5d9dd";

/** A name is shown with its held-out score, where it has one. */
export const withScore = (name, score) => (name && score !== null ? `${name} (${score.toFixed(2)})` : name);

class Atlas {
  /** `isPaper` says that the reader came through "Paper", and so is offered kernels and clusters. */
  constructor(kernel, isPaper, index, map, names) {
    Object.assign(this, {
      kernel,
      isPaper,
      index,
      map,
      names,
      rows: d3.range(index.ids.length),
      highNorm: new Set(index.high_norm),
    });
  }

  /** -1 for a feature that is not mapped. */
  rowOf(id) {
    const row = d3.bisectLeft(this.index.ids, id);
    return this.index.ids[row] === id ? row : -1;
  }

  address(path, query = {}) {
    return address(path, { kernel: this.isPaper ? this.kernel : undefined, ...query });
  }

  kernelMenu() {
    const choices = site.kernels.map((name) => [name, name]);
    return menu("Kernel", "kernel", this.kernel, choices, ["at"]);
  }

  texts(row) {
    return this.index.tokens[row].map((number) => this.index.texts[number]);
  }

  /** Such a feature responds to a token's norm, not to its text, and comes last in every ranking. */
  isHighNorm(row) {
    return this.highNorm.has(row);
  }

  firesOn(row) {
    if (this.isHighNorm(row)) return "high-norm tokens";
    return this.texts(row).map((text) => [token(text), " "]);
  }

  featureLink(row) {
    return link(this.address(`feature/${this.index.ids[row]}`), this.index.ids[row]);
  }

  /** Empty for a feature that nothing explains. */
  featureName(row) {
    return this.names.texts[row];
  }

  scoredName(row) {
    return withScore(this.featureName(row), this.names.scores[row]);
  }

  details(row) {
    return loadDetails(this.index, row);
  }

  /** `kind` is "family" or "cluster". A family of one feature counts as none. */
  isUnassigned(kind, group) {
    return kind === "family" && (group < 0 || (this.map.family.sizes[group] === 1 && !this.map.given.includes(group)));
  }

  groupColor(kind, group) {
    if (this.isUnassigned(kind, group)) return unassigned;
    const isUnstable = kind === "family" && this.map.family.stability?.[group] < this.map.least_stability;
    return isUnstable ? paler(color(group)) : color(group);
  }

  groupLink(kind, group, short = false) {
    const swatch = h("span", { class: "swatch", style: { background: this.groupColor(kind, group) } });
    if (this.isUnassigned(kind, group)) return h("span", { class: "note" }, swatch, "unassigned");
    const name = prose(this.map[kind][short ? "labels" : "names"][group]);
    return h(
      "a",
      { class: "group", href: this.address(`${kind}/${group}`, kind === "cluster" && { kernel: this.kernel }) },
      swatch,
      `${group} `,
      name,
    );
  }

  /** `more` has pairs of a column's name and a function of the row. */
  table(rows, explanations, more = []) {
    const columns = [
      ["feature", (row) => this.featureLink(row)],
      ["fires on", (row) => this.firesOn(row)],
      ["rate", (row) => percent(this.index.fraction[row])],
      ...more,
      ["family", (row) => this.groupLink("family", this.map.family.of[row], true)],
    ];
    if (rows.some((row) => this.featureName(row))) columns.splice(1, 0, ["name", (row) => prose(this.scoredName(row))]);
    if (rows.some((row) => !["", this.featureName(row)].includes(this.explanation(row, explanations))))
      columns.push(["explanation", (row) => prose(this.explanation(row, explanations))]);
    const header = columns.map(([name]) => name);
    return table(header, rows, (row) => columns.map(([, cell]) => cell(row)));
  }

  explanation(row, explanations) {
    const trusted = explanations.get(this.index.ids[row])?.filter((each) => each.mayName) ?? [];
    return trusted.map((each) => each.text).join("; ");
  }

  saveCsv(name, rows, explanations) {
    const { index, map } = this;
    const cells = (row) => [
      index.ids[row],
      index.fraction[row],
      JSON.stringify(this.texts(row)),
      map.family.of[row],
      map.family.membership ? map.family.membership[row] / 100 : "",
      map.cluster.of[row],
      this.explanation(row, explanations),
      map.family.names[map.family.of[row]] ?? "unassigned",
      this.featureName(row),
    ];
    const header = [
      "feature",
      "fraction",
      "tokens",
      "family",
      "membership",
      "cluster",
      "explanation",
      "family_name",
      "name",
    ];
    saveCsv(name, [header, ...rows.map(cells)]);
  }
}

/** A preview has only some of the features of a large run, and none of their details. */
export async function openAtlas(query, isPreview = false) {
  const kernel = site.kernels.includes(query.kernel) ? query.kernel : site.main_kernel;
  const suffix = isPreview ? "-preview" : "";
  const files = ["index", `map-${kernel}`, "names"].map((name) => load(name + suffix));
  return new Atlas(kernel, "kernel" in query, ...(await Promise.all(files)));
}

/** From a feature's id to its descriptions, the best first. */
export async function loadExplanations() {
  const all = new Map();
  for (const [id, text, mayName, byline, scores] of await load("explanations"))
    all.set(id, [...(all.get(id) ?? []), { text, mayName, byline, scores }]);
  return all;
}
