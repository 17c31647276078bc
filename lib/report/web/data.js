// A page that is opened from disk cannot fetch, so each file of data is a script that calls `receive`.

import { h } from "./dom.js";

const requests = new Map();
const waiting = new Map();

window.receive = (name, value) => waiting.get(name)(value);

export function load(name) {
  if (!/^[\w-]+$/.test(name)) return Promise.reject(new Error("There is no such view."));
  if (!requests.has(name)) {
    const request = new Promise((resolve, reject) => {
      waiting.set(name, resolve);
      const onerror = () => reject(new Error(`data/${name}.js is missing. Was the whole report folder copied?`));
      document.head.append(h("script", { src: `data/${name}.js`, onerror }));
    });
    requests.set(name, request);
  }
  return requests.get(name);
}

/** What the report is of: its links, palette and kernels. */
export const site = {};

export const color = (group) => site.palette[group % site.palette.length];
