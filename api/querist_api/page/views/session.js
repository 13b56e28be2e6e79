// What the tabs of a session share: its name, its counts, and the state of its background work.

import { mayLabel, mayWrite } from "../account.js";
import { fill, h } from "../dom.js";
import { Watched } from "../watched.js";
import { number } from "../wording.js";
import { findView } from "./find.js";
import { labelView } from "./label.js";
import { manageView } from "./manage.js";
import { progressView } from "./progress.js";

const TABS = [
  { title: "Label", view: labelView, allowed: mayLabel },
  { title: "Find", view: findView, allowed: mayLabel },
  { title: "Progress", view: progressView, allowed: () => true },
  { title: "Manage", view: manageView, allowed: mayWrite },
];
const STAGES = {
  encoding: "Encoding documents",
  fitting: "Fitting features",
  transforming: "Reading documents",
};

export async function sessionView(id, name, signal) {
  const session = await Watched.open(id, signal);
  signal.throwIfAborted();
  const tabs = TABS.filter(({ allowed }) => allowed());
  const open = tabs.find(({ title }) => title.toLowerCase() === name) ?? tabs[0];
  const link = ({ title }) =>
    h(
      "a",
      { href: `#/${session.path}/${title.toLowerCase()}`, "aria-current": title === open.title && "page" },
      title,
    );

  const [counts, errors, work] = [h("p.muted"), h("div", { role: "alert" }), h("div")];
  const problem = () => session.trouble ?? session.state.error;
  session.watch(problem, () => fill(errors, problem() && h("p.notice.bad", problem())));
  session.watch(
    ({ labelled, pool, progress }) => [labelled, pool, progress],
    ({ labelled, pool, progress }) => {
      fill(counts, `${number(labelled)} of ${number(pool)} labelled`);
      fill(work, progress && stage(progress));
    },
  );
  const nav = h("nav.tabs", { "aria-label": "Session" }, tabs.map(link));
  return [h("div.heading", h("div.title", h("h1", id), counts), nav), errors, open.view(session), work];
}

function stage({ stage: name, done, total }) {
  const title = STAGES[name] ?? name;
  return h(
    "div.notice.stage",
    h("p", `${title}: ${number(done)} of ${number(total)}. You can label meanwhile.`),
    h("progress", { max: total, value: done || null, "aria-label": title }),
  );
}
