// Trying a feature or a family on the live model.

import { shadedText } from "./contexts.js";
import { decimals, h, note, percent, table, visible } from "./dom.js";
import { call, form, live, outcome, renameForm, submitter } from "./live.js";

/** What was typed stays from one feature to the next. */
const typed = { text: "", prompt: "The weather today is" };

function shadedLine(title, id, tokens, values, highest) {
  const spans = shadedText(tokens, new Map(values.entries()), highest);
  return h("p", { id, class: "typed" }, h("b", {}, `${title}, up to ${decimals(d3.max(values))}: `), spans);
}

function textBox(feature) {
  const [element, show] = outcome("probed");
  const probe = async () => {
    if (!typed.text) return "";
    const { tokens, values, predicted, highest } = await call("feature", { feature }, typed.text);
    const top = Math.max(highest, d3.max(values));
    return [
      shadedLine("The feature", "typed-feature", tokens, values, top),
      predicted && shadedLine("Its motif", "typed-motif", tokens, predicted, top),
    ];
  };
  const oninput = (event) => {
    typed.text = event.target.value;
    show(probe);
  };
  if (typed.text) show(probe);
  const label = "Type a text, to see where the feature fires";
  return [
    h("textarea", { id: "text", rows: 2, placeholder: label, "aria-label": label, oninput }, typed.text),
    element,
  ];
}

function steeringTables({ continuations, figures }) {
  const text = ({ kind, text }) => [kind, h("bdi", { class: "written" }, text.split(" ").map(visible).join(" "))];
  const means = ({ kind, mean, is_fluent }) => [
    kind,
    decimals(mean.loss),
    percent(mean.repeats),
    is_fluent ? "yes" : "no",
    decimals(mean.activation, 3),
  ];
  return [
    table(["kind", "continuation"], continuations, text),
    table(["kind", "loss", "repeats", "fluent", "activation"], figures, means),
    note(
      "The figures are those of the unsteered model, reading the new text. Random is another direction of the same length.",
    ),
  ];
}

function steeringBox(what) {
  const [element, show] = outcome("steered");
  const prompt = h("input", { id: "prompt", class: "wide", value: typed.prompt, "aria-label": "Prompt" });
  const chat = h("input", { id: "chat", type: "checkbox" });
  const shown = h("output", {}, "1");
  const steer = () => {
    typed.prompt = prompt.value;
    const options = { ...what, strength: slider.value, samples: 2, chat: chat.checked };
    show(() => call("steer", options, typed.prompt).then(steeringTables));
  };
  const oninput = () => shown.replaceChildren(slider.value);
  const slider = h("input", {
    id: "strength",
    type: "range",
    min: -4,
    max: 4,
    step: 0.25,
    value: 1,
    oninput,
    onchange: steer,
  });
  return [
    h("h3", {}, "Steer with it"),
    form(
      steer,
      prompt,
      h("label", {}, "Strength", slider, shown),
      h("label", {}, chat, "As a chat"),
      submitter("Write", "steer"),
    ),
    element,
  ];
}

/** `what` is {feature} or {family}. */
export function liveSection(what) {
  if (live.member === undefined) return [];
  const boxes = ["feature" in what ? textBox(what.feature) : [], steeringBox(what), renameForm(what)];
  return h("section", { class: "live" }, h("h2", {}, "Try it"), boxes);
}
