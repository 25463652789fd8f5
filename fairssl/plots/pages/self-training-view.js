// A column for each group: its scores, its accuracy by round, its benefit ratio and its sliders.

function build(form, given) {
  const column = `<div class="fx-group">
    <div class="fx-heading">
      <b class="fx-name"></b><span>benefit ratio <b class="fx-ratio"></b></span>
    </div>
    <svg class="fx-scores" role="img"></svg>
    <svg class="fx-rounds" role="img"></svg>
  </div>`;
  const controls = `<div class="fx-group">
    ${sliderMarkup("separation", "Distance")}${sliderMarkup("labels", "Labels")}
  </div>`;
  form.innerHTML = `<div class="fx-pair">${column}${column}</div>
    <div class="fx-steps">
      ${sliderMarkup("round", "Round")}<button type="button"></button>
    </div>
    <div class="fx-pair">${controls}${controls}</div>
    <p class="fx-result" role="status" aria-live="polite"></p>
    <p class="fx-note">In each round, a group’s model pseudo-labels endless examples, and a
      new one learns from them. One feature separates the classes, and the other is strong noise,
      which can mislead it. All figures are means over draws of the labels.</p>`;

  const { sliders } = given;
  const lastRound = sliders.round[1];
  const roundInput = setUpSlider(form.elements.round, "Round", sliders.round, given.round);
  const button = form.querySelector("button");
  const columns = given.groups.map((name, at) => {
    const element = form.querySelectorAll(".fx-group")[at];
    say(element.querySelector(".fx-name"), name);
    const { separation, labels } = form.elements;
    const distance = `Distance between the classes of ${name}`;
    setUpSlider(separation[at], distance, sliders.separation, given.separations[at]);
    setUpSlider(labels[at], `Labels of ${name}`, sliders.labels, given.labels[at]);
    return { name, element, separation: separation[at], labels: labels[at] };
  });
  button.addEventListener("click", () => {
    roundInput.value = (roundInput.valueAsNumber + 1) % (lastRound + 1);
    roundInput.dispatchEvent(new Event("input", { bubbles: true }));
  });

  function draw() {
    const round = readSlider(roundInput);
    say(button, round < lastRound ? "Next round" : "Start again");
    const runs = columns.map(({ name, element, separation, labels }) => {
      const group = {
        separation: readSlider(separation, (value) => value.toFixed(1)),
        labels: readSlider(labels),
        stretch: given.stretch,
        teachers: given.teachers,
      };
      const run = { name, ...selfTrain(group, lastRound) };
      say(element.querySelector(".fx-ratio"), signed(run.rounds[round].benefitRatio, 2));
      drawScores(element.querySelector(".fx-scores"), run, round);
      drawRounds(element.querySelector(".fx-rounds"), run, round);
      return run;
    });
    say(form.querySelector(".fx-result"), describe(runs, round));
  }
  return draw;
}

function drawScores(picture, run, round) {
  const { accuracy, density } = run.rounds[round];
  const wrong = `${percent(1 - accuracy, 0)} of pseudo-labels wrong`;
  const { width, height } = clear(picture, `The scores of each class in ${run.name}: ${wrong}.`);
  const floor = height - 20;
  const x = scale(-5.5, 5.5, 0, width);
  const y = scale(0, 0.4, floor, 17);
  const scores = Array.from({ length: 111 }, (_, at) => (at - 55) / 10);
  const curve = scores.map((score) => [score, density(score)]);
  for (const [sign, style] of [[-1, "fx-negative"], [1, "fx-positive"]]) {
    const placed = (points) => points.map(([score, value]) => [x(sign * score), y(value)]);
    line(picture, placed([[-5.5, 0], ...curve, [5.5, 0]]), `${style} fx-area`);
    line(picture, placed([[-5.5, 0], ...curve.slice(0, 56), [0, 0]]), "fx-wrong");
    line(picture, placed(curve), `${style} fx-curve`);
    const peak = curve.reduce((best, point) => (point[1] > best[1] ? point : best));
    const across = x(0) + sign * Math.max(x(peak[0]) - x(0), 26);
    write(picture, `class ${sign > 0 ? 1 : 0}`, across, y(peak[1]) - 9, "middle", style);
  }
  line(picture, [[x(0), 4], [x(0), floor + 3]], "fx-boundary");
  const caption = width > 220 ? wrong : `${percent(1 - accuracy, 0)} guessed wrong`;
  write(picture, caption, x(0), floor + 11, "middle", "fx-wrong-words");
  if (width > 320) write(picture, "score →", width, floor + 11, "end", "fx-quiet");
}

function drawRounds(picture, run, round) {
  const { baseline, ideal, rounds } = run;
  const now = rounds[round].accuracy;
  const { width, height } = clear(
    picture,
    `The accuracy of ${run.name} by round: baseline ${percent(baseline)}, ` +
      `now ${percent(now)}, ideal ${percent(ideal)}.`,
  );
  const roomy = width > 260;
  const right = width - (roomy ? 102 : 58);
  const floor = height - 20;
  const x = scale(0, rounds.length - 1, roomy ? 38 : 27, right);
  const y = scale(0.5, 1, floor, 25);
  write(picture, roomy ? "Accuracy" : "Accuracy, %", 0, 9, "start", "fx-quiet");
  for (const level of [0.5, 0.75, 1]) {
    line(picture, [[x(0), y(level)], [right, y(level)]], "fx-grid");
    write(picture, roomy ? percent(level, 0) : 100 * level, x(0) - 4, y(level), "end", "fx-quiet");
  }
  write(picture, "0", x(0), floor + 11, "middle", "fx-quiet");
  write(picture, "round", (x(0) + right) / 2 - 4, floor + 11, "middle", "fx-quiet");
  write(picture, rounds.length - 1, right + 3, floor + 11, "end", "fx-quiet");

  const points = rounds.map((each, at) => [x(at), y(each.accuracy)]);
  const done = points.slice(0, round + 1);
  line(picture, [...done, [x(round), y(baseline)]], "fx-positive fx-area");
  line(picture, [[x(0), y(ideal)], [right, y(ideal)]], "fx-ideal");
  line(picture, [[x(0), y(baseline)], [right, y(baseline)]], "fx-boundary");
  line(picture, [points[round], [right, y(now)]], "fx-positive fx-leader");
  line(picture, done, "fx-positive fx-curve fx-bold");
  done.forEach((point, at) => dot(picture, ...point, at === round ? 4.5 : 2.2, "fx-positive"));

  // The names go in the margin from the top down, each pushed clear of the one above.
  const names = [
    ["ideal", ideal, ""],
    ["SSL", now, "fx-positive fx-strong"],
    ["baseline", baseline, ""],
  ];
  let above = -Infinity;
  for (const [name, value, style] of names.sort((first, second) => second[1] - first[1])) {
    above = Math.max(y(value) - (name === "ideal" ? 6 : 0), above + 13);
    write(picture, roomy ? `${name} ${percent(value)}` : name, right + 7, above, "start", style);
  }
}

function describe(runs, round) {
  const apart = (at) => {
    // Rounded first, so that the reader's own subtraction agrees.
    const [first, second] = runs.map((run) => parseFloat(percent(run.rounds[at].accuracy)));
    return Math.abs(first - second).toFixed(1);
  };
  if (round === 0) {
    const each = runs.map((run) => `${percent(run.baseline)} for ${run.name}`);
    return `From the labels alone, accuracy is ${each.join(" and ")}. Take the next round.`;
  }
  const each = runs.map((run) => {
    const [before, after] = [run.baseline, run.rounds[round].accuracy];
    if (percent(before) === percent(after)) return `${run.name} stays at ${percent(before)}`;
    const verb = after > before ? "rises" : "falls";
    return `${run.name} ${verb} from ${percent(before)} to ${percent(after)}`;
  });
  const gap = `The gap between them was ${apart(0)} points, and is now ${apart(round)}.`;
  return `By round ${round}, ${each.join(", and ")}. ${gap}`;
}
