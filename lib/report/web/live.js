// What a page gains from `mechgraph serve`, which sets window.live. From a disk, it has none of this.

import { h } from "./dom.js";

/** `member` is set on the pages of a run that the live model has, and `graphs` where prompts can be traced. */
export const live = window.live ?? {};

export async function call(name, options, prompt) {
  const body = JSON.stringify({ call: name, options, prompt });
  const response = await fetch("live", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(
    () => Promise.reject(new Error("mechgraph serve does not answer. Is it still running?")),
  );
  if (!response.ok) throw new Error(response.status === 413 ? "The text is too long." : await response.text());
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

/**
 * An element, and a function that fills it with what `work` gives, or with its error. Work that is asked for while
 * earlier work runs waits, and only the latest of that is done.
 */
export function outcome(id) {
  const element = h("div", { id, class: "outcome", "aria-live": "polite" });
  let next;
  async function show(work) {
    next = work;
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    while (next) {
      const own = next;
      next = undefined;
      const content = await own().catch((error) => h("p", { class: "warning" }, error.message));
      element.replaceChildren(h("div", {}, content));
    }
    element.ariaBusy = "false";
  }
  return [element, show];
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { class: "controls", onsubmit }, children);
}

export const submitter = (text, id) => h("button", { id }, text);

/** `what` is {feature} or {family}. The report is written anew, so the page loads again. */
export function renameForm(what) {
  const input = h("input", {
    id: "new-name",
    class: "wide",
    maxlength: 200,
    required: "",
    "aria-label": "Its new name",
  });
  const [element, show] = outcome("renamed");
  const rename = () => show(() => call("rename", { ...what, name: input.value }).then(() => location.reload()));
  return [h("h3", {}, "Name it"), form(rename, input, submitter("Rename", "rename")), element];
}
