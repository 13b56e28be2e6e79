// The learning curve: estimated accuracy with its interval, and accuracy on the test documents.

import { fill, h, svg, table } from "../dom.js";
import { interval, number, percent } from "../format.js";

const HEIGHT = 290;
const MARGIN = { top: 12, right: 18, bottom: 40, left: 46 };

export function curveChart(signal) {
  const [plot, legend, figures] = [h("div.plot"), h("p.row.legend"), h("div")];
  const details = h("details", h("summary", "As a table"), figures);
  let points = [];
  const draw = () => points.length && fill(plot, chart(points, plot.clientWidth));
  const observer = new ResizeObserver(draw);
  observer.observe(plot);
  signal.addEventListener("abort", () => observer.disconnect());

  function show(curve) {
    points = curve.filter((point) => point.accuracy || point.test_accuracy !== null);
    const tested = points.some((point) => point.test_accuracy !== null);
    const estimated = points.some((point) => point.accuracy);
    const row = ({ labels, accuracy, test_accuracy }) => [
      number(labels),
      percent(accuracy?.estimate ?? null),
      accuracy ? interval(accuracy) : "–",
      ...(tested ? [percent(test_accuracy)] : []),
    ];
    details.hidden = !points.length;
    fill(plot, h("p.empty", "The curve begins once a few audits are labelled."));
    fill(
      legend,
      estimated && [h("span.estimate", "Estimate"), h("span.band", "95% interval")],
      tested && h("span.test", "Test documents"),
    );
    fill(
      figures,
      table(["Labels", "Estimate", "95% interval", ...(tested ? ["Test"] : [])], points.map(row)),
    );
    draw();
  }
  return { element: [plot, legend, details], show };
}

function chart(points, width) {
  const last = points.at(-1).labels;
  const step = roundStep(last / Math.max(2, width / 70));
  const first = Math.floor(Math.min(points[0].labels, last - 1) / step) * step;
  const x = (labels) =>
    MARGIN.left + ((labels - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const y = (share) => MARGIN.top + (1 - share) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const trace = (some, share) => some.map((point) => `${x(point.labels)},${y(share(point))}`).join(" ");
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  const series = (name, some, share) =>
    some.length > 0 && [
      svg("polyline", { class: name, points: trace(some, share) }),
      svg("circle", { class: name, cx: x(some.at(-1).labels), cy: y(share(some.at(-1))), r: 4 }),
    ];

  const estimated = points.filter((point) => point.accuracy);
  const tested = points.filter((point) => point.test_accuracy !== null);
  const band = [
    trace(estimated, ({ accuracy }) => accuracy.high),
    trace(estimated.toReversed(), ({ accuracy }) => accuracy.low),
  ];
  const ticks = Array.from(
    { length: Math.floor((last - first) / step) + 1 },
    (_, place) => first + place * step,
  );
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": "Accuracy by number of labels. A table follows." },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("line", { x1: x(first), x2: x(last), y1: y(share), y2: y(share) }),
      text(MARGIN.left - 8, y(share) + 4, "end", percent(share)),
    ]),
    ticks.map((labels) => text(x(labels), y(0) + 18, "middle", number(labels))),
    text(x((first + last) / 2), HEIGHT - 4, "middle", "Labels"),
    svg("polygon", { points: band.join(" ") }),
    series("test", tested, (point) => point.test_accuracy),
    series("estimate", estimated, ({ accuracy }) => accuracy.estimate),
  );
}

/** The smallest of 1, 2, 5, 10, 20, ... that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}
