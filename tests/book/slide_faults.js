// What a class could not read on each slide of a deck, in a window of 1280 by 720.
({ smallestText, smallestLabel, smallestInExplorable }) =>
  Reveal.getSlides().flatMap((slide, at) => {
    Reveal.slide(at);
    const faults = new Set();
    const box = (element) => element.getBoundingClientRect();
    const parts = [...slide.querySelectorAll("header, .text, .exhibit > *:not(style)")];
    const bottom = box(slide.querySelector("footer")).top;

    if (!parts.slice(1).some((part) => box(part).height > 20)) faults.add("is empty");
    const inner = "h2, p, li, pre, table, img, form, mjx-math";
    for (const element of [...parts, ...parts.flatMap((part) => [...part.querySelectorAll(inner)])]) {
      const edges = box(element);
      if (!element.checkVisibility()) continue;
      if (edges.top < 0 || edges.left < 0 || edges.right > 1280 || edges.bottom > bottom) faults.add("overflows");
      if (element.matches("h2, p, pre") && element.scrollWidth > element.clientWidth + 1) faults.add("overflows");
    }
    for (const [first, second] of parts.flatMap((a, i) => parts.slice(i + 1).map((b) => [box(a), box(b)]))) {
      const across = Math.min(first.right, second.right) - Math.max(first.left, second.left);
      const down = Math.min(first.bottom, second.bottom) - Math.max(first.top, second.top);
      if (across > 1 && down > 1) faults.add("has parts that overlap");
    }
    if (slide.querySelector(".math:not(:has(mjx-container)), mjx-merror, .fx-fallback")) faults.add("is not drawn");

    for (const element of slide.querySelectorAll(".frame :is(h2, p, li, td, th, small, caption, text)")) {
      const explorable = element.closest(".fairssl-explorable");
      const scale = explorable ? box(explorable).width / explorable.offsetWidth : 1;
      const pixels = scale * parseFloat(getComputedStyle(element).fontSize);
      if (pixels < (explorable ? smallestInExplorable : smallestText)) faults.add(`has text of ${pixels} pixels`);
    }
    // Matplotlib draws a text of 10 points as outlines that are scaled by 0.1.
    for (const image of slide.querySelectorAll("img[src^='data:image/svg']")) {
      const drawing = atob(image.src.split(",")[1]);
      const [width, height] = drawing.match(/viewBox="\S+ \S+ (\S+) (\S+)"/).slice(1);
      const points = [...drawing.matchAll(/scale\((0\.\d+) -0\.\d+\)/g)].map((each) => 100 * each[1]);
      const pixels = Math.min(...points) * Math.min(box(image).width / width, box(image).height / height);
      if (!points.length || pixels < smallestLabel) faults.add(`has labels of ${pixels} pixels`);
    }
    return [...faults].map((fault) => `"${slide.querySelector("h2").textContent}" ${fault}`);
  });
