import { address, current } from "./address.js";
import { pageView } from "./blocks.js";
import { load, site } from "./data.js";
import { h, link, printable } from "./dom.js";
import { duplicatesView } from "./duplicates.js";
import { featureView } from "./feature.js";
import { groupView } from "./groups.js";
import { live } from "./live.js";
import { traceView } from "./live_graph.js";
import { mapView } from "./map.js";
import { searchView } from "./search.js";

/** Each takes an address, and gives a title and the content below it. */
const views = new Map([
  ["page", pageView],
  ["map", mapView],
  ["feature", featureView],
  ["family", groupView],
  ["cluster", groupView],
  ["duplicates", duplicatesView],
  ["search", searchView],
  ["trace", traceView],
]);

const main = document.querySelector("main");

/** A drawing that takes the room that there is can be drawn only once it is on the page. */
function fitToWindow() {
  for (const frame of main.querySelectorAll(".fitted")) frame.fit();
}

async function show() {
  if (location.hash.length < 3) history.replaceState(null, "", site.links[0].href);
  const hash = location.hash;
  const route = current();
  let view;
  try {
    if (!views.has(route.path[0])) throw new Error("There is no such view.");
    view = await views.get(route.path[0])(route);
  } catch (error) {
    view = { title: "This cannot be shown", content: h("p", { class: "warning" }, error.message) };
  }
  if (hash !== location.hash) return;

  // What opens within a page, such as a node of a graph, leaves the page where it is.
  const place = route.path[0] === "page" && main.dataset.address?.split("?")[0] === hash.split("?")[0] ? scrollY : 0;
  const control = main.contains(document.activeElement) && document.activeElement.id;
  const heading = h("h1", { tabindex: -1 }, printable(view.title));
  main.replaceChildren(h("div", {}, heading, view.content));
  fitToWindow();
  main.dataset.address = hash;
  document.title = `${heading.textContent} · mechgraph`;
  for (const entry of document.querySelectorAll("nav a")) {
    entry.ariaCurrent =
      ("kernel" in route.query ? "#/page/paper" : hash.split("?")[0]) === entry.getAttribute("href") ? "page" : null;
  }
  const again = control && document.getElementById(control);
  (again || heading).focus({ preventScroll: true });
  if (!again) scrollTo(0, place);
}

function searchForm() {
  const label = "Word, label, name or feature id";
  const input = h("input", { type: "search", placeholder: `${label} ( / )`, "aria-label": label });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea")) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address("search", { q: input.value });
  };
  return h("form", { role: "search", onsubmit }, input);
}

load("site").then((settings) => {
  Object.assign(site, settings);
  const entries = site.links.map(({ text, href }) => link(href, text));
  if (live.graphs) entries.push(link("#/trace", "Trace"));
  document.querySelector("header").append(h("b", { title: site.version }, "mechgraph"), h("nav", {}, entries));
  if (site.kernels) document.querySelector("header").append(searchForm());
  addEventListener("hashchange", show);
  addEventListener("resize", fitToWindow);
  show();
});
