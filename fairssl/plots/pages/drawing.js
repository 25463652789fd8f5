// What the explorables share: starting up, small shapes, sliders and wording.

// Builds every figure of this name that is still waiting. With no ids, a page can hold any number.
function mount(name, build) {
  for (const root of document.querySelectorAll(`[data-explorable="${name}"]`)) {
    const fallback = root.querySelector(".fx-fallback");
    if (!fallback) continue;
    // A form keeps its radio buttons apart from those of another copy.
    const form = document.createElement("form");
    form.className = `fx-${name}`;
    form.autocomplete = "off";
    fallback.replaceWith(form);
    const draw = build(form, JSON.parse(root.dataset.given));
    if (form.querySelector("[type=range]")) addReset(form);
    form.addEventListener("input", draw);
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("keydown", (event) => {
      // Slides and notebooks have their own uses for these keys.
      if (/^(Arrow|Page|Home|End|Enter| )/.test(event.key)) event.stopPropagation();
    });
    // Pictures are drawn at their true width, so that text never shrinks with them.
    let width = form.clientWidth;
    new ResizeObserver(() => {
      if (form.clientWidth !== width) requestAnimationFrame(draw);
      width = form.clientWidth;
    }).observe(root);
    draw();
  }
}

// A button that puts every control back to where it is now.
function addReset(form) {
  for (const each of form.querySelectorAll("input")) {
    Object.assign(each, { defaultValue: each.value, defaultChecked: each.checked });
  }
  const button = document.createElement("button");
  Object.assign(button, { type: "button", className: "fx-reset", textContent: "Reset" });
  button.addEventListener("click", () => {
    form.reset();
    form.dispatchEvent(new Event("input", { bubbles: true }));
  });
  form.querySelector(".fx-note").prepend(button);
}

// Empties a picture, and returns its size. A hidden slide has none yet, so any will do.
function clear(picture, description) {
  const width = picture.clientWidth || 300;
  const height = picture.clientHeight || 150;
  picture.replaceChildren();
  picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
  picture.setAttribute("aria-label", description);
  return { width, height };
}

function shape(picture, tag, attributes) {
  const element = document.createElementNS(picture.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return picture.appendChild(element);
}

function trace(points) {
  return "M" + points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L");
}

function line(picture, points, style) {
  return shape(picture, "path", { d: trace(points), class: style });
}

function dot(picture, x, y, radius, style) {
  return shape(picture, "circle", { cx: x, cy: y, r: radius, class: style });
}

// `y` is the middle of the text.
function write(picture, words, x, y, anchor = "start", style = "") {
  const text = shape(picture, "text", { x, y: y + 4, "text-anchor": anchor, class: style });
  text.textContent = words;
  return text;
}

function scale(low, high, from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function percent(fraction, decimals = 1) {
  return `${(100 * fraction).toFixed(decimals)}%`;
}

// Writes a true minus sign, and never a negative zero.
function signed(number, decimals) {
  return Number(number.toFixed(decimals)).toFixed(decimals).replace("-", "−");
}

// Leaves unchanged words alone, or a screen reader would say them again.
function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

function sliderMarkup(name, label) {
  return `<label class="fx-slider"><span>${label}</span>
    <input type="range" name="${name}" ${STEADY}><b aria-hidden="true"></b></label>`;
}

function setUpSlider(input, label, [min, max, step], value) {
  Object.assign(input, { min, max, step, value });
  input.setAttribute("aria-label", label);
  return input;
}

// Shows a slider's value beside it, and returns it.
function readSlider(input, format = String) {
  const words = format(input.valueAsNumber);
  say(input.nextElementSibling, words);
  input.setAttribute("aria-valuetext", words);
  return input.valueAsNumber;
}
