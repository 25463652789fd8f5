// Starts reveal.js, keeps its keys and its printing simple, and its windows in step.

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

// The speaker's view holds two more copies of the deck. Each tells the audience's window that it is
// there, and that window passes every move of a control on to the others.
const controls = () => [...document.querySelectorAll(".exhibit input")];
const audience = window === parent ? null : parent.opener;
const others = new Set(audience ? [audience] : []);
let following = false;

function tell(windows, values = controls().map((each) => [each.value, each.checked])) {
  // A page that is opened from a folder has no origin to name.
  for (const each of windows) each.postMessage(JSON.stringify({ controls: values }), "*");
}

addEventListener("input", () => following || tell(others));
addEventListener("message", ({ source, data }) => {
  const ours = audience ? source === audience : source?.parent?.opener === window;
  if (!ours || !String(data).startsWith('{"controls"')) return;
  const values = JSON.parse(data).controls;
  others.add(source);
  if (!values) return tell([source]); // it has just opened
  following = true;
  controls().forEach((each, at) => {
    const [value, checked] = values[at];
    if (each.value === value && each.checked === checked) return;
    Object.assign(each, { value, checked });
    if (each.type !== "radio" || checked) each.dispatchEvent(new Event("input", { bubbles: true }));
  });
  following = false;
  tell([...others].filter((each) => each !== source));
});
tell(others, null);
