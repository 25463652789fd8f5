// Mends Sphinx's search: its spelling, its order and its snippets. `tools/pages.py` loads this on
// the search page, with GLOSSARY: each term, its anchor, and the chapter that teaches it.

const SPELLINGS = [[/is(?=[eai])/, "iz"], [/iz(?=[eai])/, "is"], [/yz/, "ys"], [/or/, "our"], [/er$/, "re"]];
const SNIPPET = 240; // characters

const stemOf = (word) => new Stemmer().stemWord(word.toLowerCase());
const stemsOf = (text) =>
  splitQuery(text.toLowerCase()).filter((word) => !stopwords.includes(word)).map(stemOf);

// A word that the book lacks is tried in its other spelling.
function asTheBookSpells(query) {
  const known = (word) => [Search._index.terms, Search._index.titleterms].some((x) => stemOf(word) in x);
  const others = (word) => SPELLINGS.map((each) => word.toLowerCase().replace(...each));
  return query.replace(/\p{Letter}+/gu, (word) => [word, ...others(word)].find(known) ?? word);
}

// A term's definition comes first, and then its chapter. Longer terms that hold the words follow.
function taught(query) {
  const wanted = stemsOf(query);
  const { docnames, titles } = Search._index;
  return GLOSSARY.filter(([term]) => wanted.length && wanted.every((x) => stemsOf(term).includes(x)))
    .sort(([first], [second]) => stemsOf(first).length - stemsOf(second).length)
    .slice(0, 3)
    .flatMap(([term, anchor, chapter]) => [
      ["book/glossary", `Glossary > ${term}`, `#${anchor}`, null, 100],
      [chapter, titles[docnames.indexOf(chapter)], "", null, 100],
    ]);
}

// The paragraph of prose that has most of the words. Menus, code and TeX are no part of it.
function snippet(page, stems, anchor) {
  const whole = new DOMParser().parseFromString(page, "text/html");
  const part = (anchor && whole.getElementById(anchor.slice(1))) || whole.querySelector("article");
  for (const math of part.querySelectorAll(".math")) {
    const tex = math.textContent.trim().slice(2, -2);
    math.replaceWith(/[\\_^{]/.test(tex) ? "…" : tex);
  }
  const paragraphs = [...part.querySelectorAll("p:not(summary *, .cell_output .output *)")];
  const texts = paragraphs.map((each) => each.textContent.replace(/\s+/g, " ").trim());
  const count = (text) => new Set(stemsOf(text).filter((each) => stems.has(each))).size;
  const merit = (text) => count(text) + (text.length > 40) / 2; // a table's cell says little
  const best = texts.reduce((most, each) => (merit(each) > merit(most) ? each : most), "");
  const found = [...best.matchAll(/[\p{Letter}_]+/gu)].find(([word]) => stems.has(stemOf(word)));
  const start = found?.index > SNIPPET / 2 ? best.indexOf(" ", found.index - SNIPPET / 3) : 0;
  const end = best.indexOf(" ", start + SNIPPET);
  const words = `${start > 0 ? "…" : ""}${end < 0 ? best.slice(start) : `${best.slice(start, end)} …`}`;
  return Object.assign(document.createElement("p"), { className: "context", textContent: words });
}

// This listener comes before the one that starts the search.
document.addEventListener("DOMContentLoaded", () => {
  const { _parseQuery: parse, _performSearch: perform } = Search;
  Search._parseQuery = (query) => parse(asTheBookSpells(query));
  Search._performSearch = (query, ...terms) => {
    const ours = taught(query);
    const all = [...ours, ...perform(query, ...terms).reverse()]; // Sphinx's best is its last
    // Each page is listed once, but for its terms and its functions.
    const place = ([page, , anchor]) => (anchor && /glossary|reference/.test(page) ? page + anchor : page);
    const isFirst = (each, at) => all.findIndex((other) => place(other) === place(each)) === at;
    const isNew = ([page, , anchor]) => !(ours.length && page === "book/glossary" && !anchor);
    return all.filter(isFirst).filter(isNew).reverse();
  };
  Search.makeSearchSummary = snippet;
});
