// Lines over a count of documents, drawn at the width of their box.

import { fill, h, svg } from "../dom.js";
import { number } from "../format.js";

const HEIGHT = 290;
const MARGIN = { top: 12, right: 22, bottom: 40, left: 46 };

/** Returns an element and `show(chart)`. `chart` is the options of `draw`, or a sentence to show instead. */
export function lineChart(signal) {
  const element = h("div.plot");
  let chart = "";
  const redraw = () => fill(element, chart.lines ? draw(chart, element.clientWidth) : h("p.empty", chart));
  const observer = new ResizeObserver(redraw);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  return { element, show: (given) => ((chart = given), redraw()) };
}

/** `lines` maps a style to points `[x, y]`, and `band` outlines an area. `y` runs from 0 to at least `top`. */
function draw({ description, across, lines, band = [], top, steps, tick }, width) {
  const xs = Object.values(lines).flatMap((points) => points.map(([x]) => x));
  const last = Math.max(1, ...xs);
  const step = roundStep(last / Math.max(2, width / 70));
  const first = Math.floor(Math.min(...xs, last - 1) / step) * step;
  const rise = steps ?? roundStep(top / 5);
  const highest = Math.ceil(top / rise) * rise;
  const x = (value) =>
    MARGIN.left + ((value - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => MARGIN.top + (1 - value / highest) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const trace = (points) => points.map(([across, up]) => `${x(across)},${y(up)}`).join(" ");
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const line = ([style, points]) =>
    points.length > 0 && [
      svg("polyline", { class: style, points: trace(points) }),
      svg("circle", { class: style, cx: x(points.at(-1)[0]), cy: y(points.at(-1)[1]), r: 4 }),
    ];
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": `${description} A table follows.` },
    range(0, highest, rise).map((value) => [
      svg("line", { x1: x(first), x2: x(last), y1: y(value), y2: y(value) }),
      text(MARGIN.left - 8, y(value) + 4, "end", tick(value)),
    ]),
    range(first, last, step).map((value) => text(x(value), y(0) + 18, "middle", number(value))),
    text(x((first + last) / 2), HEIGHT - 4, "middle", across),
    band.length > 0 && svg("polygon", { points: trace(band) }),
    Object.entries(lines).map(line),
  );
}

const range = (first, last, step) =>
  Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, place) => first + place * step);

/** The smallest of 1, 2, 5, 10, 20, ... that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}
