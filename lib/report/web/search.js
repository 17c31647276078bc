import { loadExplanations, openAtlas } from "./atlas.js";
import { load } from "./data.js";
import { button, count, h, link, note, token, visible } from "./dom.js";

/** From a row to the token that it fires on most, among those that fit, and that token's share of its score. */
function firingOn(tokens, fits) {
  const found = new Map();
  for (const [text, pairs] of tokens.filter(([own]) => fits(own))) {
    for (let i = 0; i < pairs.length; i += 2) {
      if (pairs[i + 1] > (found.get(pairs[i])?.share ?? -1)) found.set(pairs[i], { text, share: pairs[i + 1] });
    }
  }
  return found;
}

export async function searchView({ query }) {
  const [atlas, search, explanations] = await Promise.all([openAtlas(query), load("search"), loadExplanations()]);
  const typed = query.q ?? "";
  if (!typed) return { title: "Search", content: note("Type a token, a feature's id, or words of an explanation.") };
  const quoted = /^"(.+)"$/s.exec(typed)?.[1];
  const spelled = (text) => visible(text.replaceAll("\\n", "\n").replaceAll("\\t", "\t"));
  const loose = (text) => (text.replace(/^␣+|␣+$/g, "") || text).toLowerCase();
  const wanted = loose(spelled(quoted ?? typed));
  const exact = firingOn(search.tokens, (text) =>
    quoted ? text === quoted || visible(text) === spelled(quoted) : text === typed || loose(visible(text)) === wanted,
  );
  const within = firingOn(search.tokens, (text) => !quoted && visible(text).toLowerCase().includes(wanted));
  for (const row of exact.keys()) within.delete(row);

  const content = [];
  const section = (heading, rows, more) => {
    const saver = button("Save CSV", () => atlas.saveCsv("search.csv", rows, explanations));
    if (rows.length)
      content.push(h("h2", {}, `${heading} (${count(rows.length)}) `, saver), atlas.table(rows, explanations, more));
  };
  const tokenSection = (heading, found) =>
    section(
      heading,
      [...found.keys()].sort((a, b) => found.get(b).share - found.get(a).share || a - b),
      [
        ["match", (row) => token(found.get(row).text)],
        ["its share of the score", (row) => `${found.get(row).share}%`],
      ],
    );

  const id = Number(/^\s*(?:feature\s*|#)?(\d+)\s*$/i.exec(typed)?.[1]);
  if (atlas.rowOf(id) >= 0) section("This feature", [atlas.rowOf(id)]);
  else if (id < search.verdicts.length)
    content.push(h("p", {}, link(atlas.address(`feature/${id}`), `Feature ${id}`), " is not mapped."));
  tokenSection("Features that fire on this token", exact);
  const words = (quoted ? [quoted] : typed.split(/\s+/)).filter(Boolean).map((word) => word.toLowerCase());
  const explains = (row) => words.every((word) => atlas.explanation(row, explanations).toLowerCase().includes(word));
  if (words.length && explanations.size) section("Features explained so", atlas.rows.filter(explains));
  tokenSection("Features that fire on a token that contains it", within);
  if (!content.length) content.push(h("p", {}, "Nothing matches."));
  content.push(note('Letter case and a leading space count only in quotes: " The". Type \\n for a newline.'));
  return { title: `Search for ${visible(typed)}`, content };
}
