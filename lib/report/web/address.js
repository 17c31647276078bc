// A view's address is #/PATH?QUERY.

import { h } from "./dom.js";

export function current() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/s);
  return { path: path.split("/"), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)).toString();
  return `#/${path}${given && `?${given}`}`;
}

export function changed(changes) {
  const { path, query } = current();
  return address(path.join("/"), { ...query, ...changes });
}

/** A menu that sets one value of the query, and clears those in `clears`. `choices` are [value, text]. */
export function menu(label, key, value, choices, clears = []) {
  const onchange = (event) => {
    location.hash = changed({ ...Object.fromEntries(clears.map((name) => [name])), [key]: event.target.value });
  };
  const options = choices.map(([own, text]) => h("option", { value: own, selected: own === value }, text));
  return h("label", {}, label, h("select", { id: key, onchange }, options));
}

export function toggle(label, key, query) {
  const onchange = (event) => {
    location.hash = changed({ [key]: event.target.checked || undefined });
  };
  return h("label", {}, h("input", { id: key, type: "checkbox", checked: query[key] === "true", onchange }), label);
}

/** Makes a part of a drawing a button that changes the query. */
export function opens(selection, id, query) {
  const open = () => {
    location.hash = changed(query);
  };
  selection.attr("id", id).attr("role", "button").attr("cursor", "pointer").on("click", open);
  selection.node().onkeydown = ({ key }) => {
    if (key === "Enter") open();
  };
  return selection;
}

/** The value if it is among the choices, else the first of those. */
export const chosen = (value, choices) => (choices.some(([own]) => own === value) ? value : choices[0][0]);
