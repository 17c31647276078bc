// A page that is opened from disk cannot fetch, so each file of data is a script that calls `receive`.

import { h } from "./dom.js";

const requests = new Map();

window.receive = (_name, value) => document.currentScript.receive(value);

/** `page` is the address of another report's page, whose data is wanted. */
export function load(name, page = "") {
  if (!/^[\w-]+$/.test(name)) return Promise.reject(new Error("There is no such view."));
  const src = `${page.replace(/[^/]*$/, "")}data/${name}.js`;
  if (!requests.has(src)) {
    const request = new Promise((receive, reject) => {
      const onerror = () => reject(new Error(`${src} is missing. Was the whole report folder copied?`));
      document.head.append(Object.assign(h("script", { src, onerror }), { receive }));
    });
    requests.set(src, request);
  }
  return requests.get(src);
}

/** The graphs, the profile and the neighbours by each kernel, of the feature at a row of the `index`. */
export async function loadDetails({ chunk }, row, page) {
  return (await load(`features-${Math.floor(row / chunk)}`, page))[row % chunk];
}

/** What the report is of: its links, palette and kernels. */
export const site = {};

export const color = (group) => site.palette[group % site.palette.length];
