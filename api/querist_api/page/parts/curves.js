// The curves of Progress. Each turns a quality report into a chart, a legend and the same figures as a table.

import { fill, h, table } from "../dom.js";
import { interval, number, percent } from "../format.js";
import { lineChart } from "./line-chart.js";

export function curvePanel(signal, curve) {
  const [plot, legend, figures] = [lineChart(signal), h("p.row.legend"), h("div")];
  const details = h("details", h("summary", "As a table"), figures);
  function show(quality) {
    const { chart, keys = {}, columns = [], rows = [] } = curve(quality);
    plot.show(chart);
    fill(
      legend,
      Object.entries(keys).map(([style, words]) => words && h(`span.${style}`, words)),
    );
    fill(figures, table(columns, rows));
    details.hidden = !rows.length;
  }
  return { element: [plot.element, legend, details], show };
}

/** Estimated accuracy with its interval, and accuracy on the test documents. */
export function learningCurve({ curve }) {
  const estimated = curve.filter(({ accuracy }) => accuracy);
  const tested = curve.filter(({ test_accuracy }) => test_accuracy !== null);
  const points = curve.filter((point) => estimated.includes(point) || tested.includes(point));
  if (!points.length) return { chart: "The curve begins once a few audits are labelled." };
  const along = (name) => estimated.map(({ labels, accuracy }) => [labels, accuracy[name]]);
  const [anyEstimated, anyTested] = [estimated.length > 0, tested.length > 0];
  return {
    chart: {
      description: "Accuracy by number of labels.",
      across: "Labels",
      lines: {
        second: tested.map(({ labels, test_accuracy }) => [labels, test_accuracy]),
        first: along("estimate"),
      },
      band: [...along("high"), ...along("low").reverse()],
      top: 1,
      steps: 0.25,
      tick: percent,
    },
    keys: {
      first: anyEstimated && "Estimate",
      band: anyEstimated && "95% interval",
      second: anyTested && "Test documents",
    },
    columns: ["Labels", "Estimate", "95% interval", ...(anyTested ? ["Test"] : [])],
    rows: points.map(({ labels, accuracy, test_accuracy }) => [
      number(labels),
      percent(accuracy?.estimate),
      accuracy ? interval(accuracy) : "–",
      ...(anyTested ? [percent(test_accuracy)] : []),
    ]),
  };
}

/** Finds against documents read. */
export function findsCurve({ find }) {
  if (!find?.read) return { chart: "The curve begins with the first document that is read." };
  const points = find.curve.map(({ read, found }) => [read, found]);
  return {
    chart: {
      description: "Finds by number of documents read.",
      across: "Documents read",
      lines: { first: points },
      top: Math.max(1, find.found),
      tick: number,
    },
    keys: { first: "Found" },
    columns: ["Read", "Found"],
    rows: points.map((point) => point.map(number)),
  };
}
