// Saves each entry as it is typed. It also runs before MathJax, which reads this setting.

// Without these, one student's macro cannot change how another's formula reads.
window.MathJax = {
  loader: { load: ["[tex]/boldsymbol"] },
  tex: { packages: { "[+]": ["boldsymbol"], "[-]": ["autoload", "newcommand", "require"] } },
  options: { enableMenu: false },
};

const state = document.getElementById("state");
const answers = [...document.querySelectorAll(".answer")];
const unsaved = new Set();
let queue = Promise.resolve(); // so that entries arrive in the order in which they were typed

async function post(request, content) {
  const options = { method: "POST", body: JSON.stringify(content) };
  const reply = await fetch(request, options).catch(() => {
    throw new Error("`make written` has stopped. Run it again.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.text();
}

const entryOf = (answer) => ({
  key: answer.dataset.key,
  points: answer.querySelector("input").valueAsNumber, // if it is empty, JSON writes null
  comment: answer.querySelector("textarea").value.toWellFormed(),
});

async function save(answer) {
  if (!unsaved.has(answer)) return;
  const [points, output] = answer.querySelectorAll("input, output");
  const entry = entryOf(answer);
  try {
    // Points that cannot be are stored as none, so that the comment is kept all the same.
    await post("enter", points.validity.valid ? entry : { ...entry, points: null });
    if (!points.validity.valid) throw new Error(`give from 0 to ${points.max} points.`);
    if (JSON.stringify(entry) === JSON.stringify(entryOf(answer))) unsaved.delete(answer);
    output.textContent = "";
  } catch (error) {
    output.textContent = `Not saved: ${error.message}`;
  }
  showState();
}

function showState() {
  const counted = answers.filter((each) => "counts" in each.dataset);
  const done = counted.filter((each) => each.querySelector("input:valid")?.value).length;
  const saved = unsaved.size ? `${unsaved.size} not saved` : "all saved";
  state.textContent = `${done} of ${counted.length} answers have points; ${saved}.`;
}

async function finish() {
  for (const answer of unsaved) await save(answer);
  if (unsaved.size) return [...unsaved][0].querySelector("input").focus();
  try {
    state.textContent += ` The results are in ${await post("finish", {})}`;
    document.querySelectorAll("input, textarea, button").forEach((each) => (each.disabled = true));
  } catch (error) {
    state.textContent = `Not finished: ${error.message}`;
  }
}

if (state) {
  showState();
  addEventListener("input", (event) => {
    const answer = event.target.closest(".answer");
    unsaved.add(answer);
    queue = queue.then(() => save(answer));
  });
  // Scrolling the page must not change the points under the pointer.
  addEventListener("wheel", (event) => event.target.matches("input") && event.target.blur());
  addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
  document.getElementById("finish").addEventListener("click", () => (queue = queue.then(finish)));
}
