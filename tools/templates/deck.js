// Starts reveal.js, and keeps its keys and its printing simple.

Reveal.initialize({
  width: 1280,
  height: 720,
  margin: 0,
  center: false,
  controls: false,
  hash: true,
  transition: "none",
  navigationMode: "linear",
  scrollActivationWidth: null,
  viewDistance: Infinity, // an explorable must be laid out before it can be drawn or printed
  defaultTiming: 60, // turns on the pacing timer. Each slide has its own time
  plugins: [RevealNotes],
});

// A slider would keep these keys, and a presenter's remote has no others. Up and down still move it.
const TURNS = { ArrowRight: "next", PageDown: "next", ArrowLeft: "prev", PageUp: "prev" };
addEventListener(
  "keydown",
  (event) => {
    if (!TURNS[event.key] || !event.target.closest(".exhibit")) return;
    event.preventDefault();
    event.stopPropagation();
    event.target.blur();
    Reveal[TURNS[event.key]]();
  },
  { capture: true },
);
// After a drag or a click, all the keys go back to the slides.
for (const name of ["pointerup", "click"]) {
  addEventListener(name, (event) => event.pointerType && document.activeElement.blur());
}

// This class turns off reveal.js's own style for paper, which would print the slides as an article.
addEventListener("beforeprint", () => document.documentElement.classList.add("print-pdf"));
addEventListener("afterprint", () => document.documentElement.classList.remove("print-pdf"));
