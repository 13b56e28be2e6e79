// The table's accuracy, and the goal of finishing it: in words, as tiles, and as a setting.

import { mayWrite } from "../account.js";
import { button, field, h, option } from "../dom.js";
import { count, interval, number, percent } from "../format.js";
import { outcome } from "../forms.js";
import { adviceTile, tile } from "./figures.js";

const TARGETS = [0.8, 0.9, 0.95, 0.98, 0.99];

export const modelName = (model) => (model === "latest" ? "the newest model" : `version ${model}`);
const twoFigures = (value) => number(Number(value.toPrecision(2)));
/** Rounded down, since it is a promise. */
const atLeast = (share) => `${Math.floor(1000 * share + 1e-6) / 10}%`;

/** Such as "About 91% right. Some 240 labels to go." */
export function tableSummary({ table, finish }) {
  if (finish?.phase === "done") return `At least ${atLeast(finish.guaranteed)} right.`;
  const right = table?.accuracy && `About ${percent(table.accuracy.estimate)} right.`;
  const left = finish?.remaining;
  const toGo = left && (left === 1 ? "One label to go." : `Some ${twoFigures(left)} labels to go.`);
  return [right, toGo].filter(Boolean).join(" ");
}

export function tableTile(quality) {
  const { accuracy, rows, model, unencoded } = quality.table;
  const note = [
    accuracy ? `95% interval: ${interval(accuracy)}.` : "Its accuracy shows after a few random audits.",
    model && `${count(rows, "row")}, from people and ${modelName(model)}.`,
    model && unencoded > 0 && `That is once it has read ${count(unencoded, "more text")}.`,
  ];
  const element = tile("Your table", tableSummary(quality) || "–", note.filter(Boolean).join(" "));
  element.classList.add("headline");
  return element;
}

/** Without `finish`, no row that has a label from a file is asked, other than as an audit. */
export function nextStepTile({ stop, table, finish, labels }, session) {
  const exhausted = !finish && labels > 0 && labels >= session.state.pool && table.unchecked > 0;
  if (stop.advised || !exhausted) {
    const checking = finish?.phase === "checking" && "The labels are fixed, and a random sample checks them.";
    return adviceTile(stop, "Keep labelling", checking);
  }
  const { line, run } = outcome();
  const start = async () => {
    await session.change({ finish: {} });
    location.hash = `#/${session.path}/label`;
  };
  const element = tile(
    "Advice",
    "Check the labels",
    "Querist can ask about those that are likeliest to be wrong.",
  );
  if (mayWrite() && !session.state.find)
    element.append(
      button("Check them until 95% are right", () => run(start), "primary"),
      line,
    );
  return element;
}

/** `optional` offers to have no target. */
export function finishSettings(optional) {
  const select = h(
    "select",
    optional && option("", "No target"),
    TARGETS.map((share) => option(share, percent(share))),
  );
  let confidence;
  function show({ finish }) {
    const value = finish?.accuracy ?? "";
    if (value && ![...select.options].some((each) => Number(each.value) === value))
      select.append(option(value, atLeast(value)));
    [select.value, confidence] = [value, finish?.confidence];
  }
  show({ finish: { accuracy: 0.95 } });
  return {
    element: field("Share of the rows that must be right", select),
    pick: ({ finish }) => finish,
    show,
    values: () => ({ finish: select.value ? { accuracy: Number(select.value), confidence } : null }),
  };
}
