import { site } from "./data.js";
import { h } from "./dom.js";

/** A longer address is refused by many servers. */
const mostInAList = 50;

const outside = (path, text) =>
  h("a", { href: `https://www.neuronpedia.org/${path}`, target: "_blank", rel: "noreferrer" }, text);

export function featurePage(id) {
  const source = site.neuronpedia.split("/").map(encodeURIComponent).join("/");
  return site.neuronpedia && outside(`${source}/${id}`, "its page");
}

export function quickList(name, ids) {
  const [modelId, layer] = site.neuronpedia.split("/");
  const features = JSON.stringify(ids.slice(0, mostInAList).map((id) => ({ modelId, layer, index: `${id}` })));
  const text = `a quick list of ${name}${ids.length > mostInAList ? ` (the first ${mostInAList})` : ""}`;
  return site.neuronpedia && outside(`quick-list/?${new URLSearchParams({ name, features })}`, text);
}
