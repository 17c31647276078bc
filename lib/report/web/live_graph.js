// Tracing a prompt on the live model, and editing the groups of its graph.

import { changed } from "./address.js";
import { h, note, prose } from "./dom.js";
import { call, form, live, outcome, submitter } from "./live.js";

export function traceView() {
  if (!live.graphs)
    throw new Error("Tracing a prompt needs `mechgraph serve`, with the runs of a transcoder for each MLP.");
  const input = h("input", { id: "prompt", class: "wide", required: "", "aria-label": "Prompt" });
  const [element, show] = outcome("traced");
  const trace = async () => {
    const { slug } = await call("attribute", {}, input.value);
    const page = new URL(`${live.graphs}#/page/${slug}`, location);
    const isHere = page.pathname === location.pathname;
    location.assign(page);
    if (isHere) location.reload();
  };
  const content = [
    note("Its next token is traced back through the features that caused it. The graph is kept with the others."),
    form(() => show(trace), input, submitter("Trace", "trace")),
    element,
  ];
  return { title: "Trace a prompt", content };
}

/** `chosen` is the unit that is open, and `node` the member of it. */
export function groupEditor(graph, chosen, node) {
  if (!live.graphs) return [];
  const [element, show] = outcome("regrouped");
  const boxes = graph.groups.map((group) =>
    h("input", { type: "checkbox", id: `choose-${group.group}`, checked: group === chosen?.group }),
  );
  const ticked = () => boxes.flatMap((box, number) => (box.checked ? [number] : []));
  const name = h("input", { id: "new-name", maxlength: 200, placeholder: "A name", "aria-label": "A name" });
  const features = h("input", {
    id: "features",
    placeholder: "LAYER:FEATURE@POSITION, ...",
    "aria-label": "Features",
    value: node?.kind === "feature" ? `${node.layer}:${node.index}@${node.position}` : "",
  });
  function ticks(least, most) {
    if (ticked().length >= least && ticked().length <= most) return ticked();
    throw new Error(most === 1 ? "Tick one group." : `Tick at least ${least === 1 ? "one group" : "two groups"}.`);
  }
  const act = (text, id, optionsOf) => {
    const edit = async () => {
      await call("regroup", { graph: graph.slug, ...optionsOf(name.value || undefined) });
      // The groups may have other numbers now.
      history.replaceState(null, "", changed({ unit: undefined, node: undefined }));
      location.reload();
    };
    return h("button", { type: "button", id, onclick: () => show(edit) }, text);
  };
  const together = () => ticks(1, Infinity).map((number) => `group:${number}`);
  return h(
    "section",
    { class: "live" },
    h("h2", {}, "Edit the groups"),
    h(
      "div",
      { class: "controls" },
      graph.groups.map((group, i) => h("label", {}, boxes[i], `${group.group} `, prose(group.name))),
    ),
    h(
      "div",
      { class: "controls" },
      name,
      act("Name", "name", (own) => ({ group: ticks(1, 1)[0], name: own })),
      act("Merge", "merge", (own) => ({ merge: ticks(2, Infinity), name: own })),
      act("Split in two", "split", (own) => ({ split: ticks(1, 1)[0], name: own })),
      act("Ablate together", "ablate", () => ({ intervene: together().join(",") })),
      features,
      act("Group these features", "take", (own) => ({ features: features.value, name: own })),
    ),
    element,
  );
}
