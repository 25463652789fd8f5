// What a style sheet cannot do: stack a table that does not fit, name the folds, close the drawer,
// and make a page ready for paper.

const TALLEST_ROW = 190; // pixels; in a taller row the columns are too narrow to read

function fitTable(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent.trim());
  const rows = [...(table.tBodies[0]?.rows ?? [])];
  for (const row of rows) {
    [...row.cells].forEach((cell, at) => (cell.dataset.heading = headings[at] ?? ""));
  }
  table.classList.remove("stacked");
  const tooWide = table.offsetWidth > table.parentElement.clientWidth + 1;
  const squeezed = innerWidth < 600 && rows.some((row) => row.offsetHeight > TALLEST_ROW);
  table.classList.toggle("stacked", tooWide || squeezed);
}

function fitTables() {
  const tables = [...document.querySelectorAll(".bd-article table")];
  tables.filter((table) => !table.closest(".fairssl-explorable")).forEach(fitTable);
}

addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  fitTables();
});
addEventListener("DOMContentLoaded", fitTables);
addEventListener("resize", fitTables);
addEventListener("toggle", fitTables, true); // a folded table has no size

// A screen reader lists the folds out of their places, so each says what it belongs to.
function subjectOf(fold) {
  const own = fold.closest(".cell")?.querySelector(".caption-number, caption");
  const title = own || fold.closest("section").querySelector("h1, h2, h3");
  return title.textContent.replace(/#$/, "").trim();
}

addEventListener("DOMContentLoaded", () => {
  const counts = {};
  for (const summary of document.querySelectorAll(".bd-article details > summary")) {
    const words = (summary.querySelector(".collapsed") ?? summary).textContent;
    const isNumbered = /\d/.test(words); // such as "Solution 7.1"
    const name = isNumbered ? words : `${words}: ${subjectOf(summary.parentElement)}`;
    counts[name] = (counts[name] ?? 0) + 1;
    summary.ariaLabel = counts[name] > 1 ? `${name}, part ${counts[name]}` : name;
  }
});

// On a phone the page's contents are a drawer, which would hide the section that was asked for.
addEventListener("click", (event) => {
  if (!event.target.closest(".bd-sidebar-secondary a")) return;
  document.getElementById("pst-secondary-sidebar-checkbox").checked = false;
});

// Browsers print no background, so the dark theme's pale text would be on white.
addEventListener("beforeprint", () => {
  const { dataset } = document.documentElement;
  const { theme } = dataset;
  dataset.theme = "light";
  addEventListener("afterprint", () => (dataset.theme = theme), { once: true });
});

// Proofs and solutions are printed. Code that only draws is not, unless the reader opened it.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(
    ".bd-article section > details:not([open]), .tag_solution details:not([open])",
  );
  folded.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
