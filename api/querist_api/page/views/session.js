// What the tabs of a session share: its name, its counts, and the state of its background work.

import { mayLabel, mayObserve, mayWrite } from "../account.js";
import { fill, h } from "../dom.js";
import { LiveSession } from "../live-session.js";
import { number, percent, plain, stageName } from "../format.js";
import { findView } from "./find.js";
import { groupsView } from "./groups.js";
import { labelView } from "./label.js";
import { manageView } from "./manage.js";
import { modelView, trialCard } from "./model.js";
import { progressView } from "./progress.js";
import { reviewView } from "./review.js";

const TABS = [
  { title: "Label", view: labelView, allowed: mayLabel },
  { title: "Find", view: findView, allowed: mayLabel },
  { title: "Groups", view: groupsView, allowed: mayWrite },
  { title: "Review", view: reviewView, allowed: mayWrite },
  { title: "Progress", view: progressView, allowed: mayObserve },
  { title: "Model", view: modelView, allowed: mayWrite },
  { title: "Manage", view: manageView, allowed: mayWrite },
  { title: "Predict", view: trialCard, allowed: () => !mayObserve() },
];

export async function sessionView(id, name, signal) {
  const session = await LiveSession.open(id, signal);
  signal.throwIfAborted();
  const tabs = TABS.filter(({ allowed }) => allowed());
  const wanted = name ?? (session.state.pool && !session.classNames.length && "groups");
  const open = tabs.find(({ title }) => title.toLowerCase() === wanted) ?? tabs[0];
  const link = ({ title }) =>
    h(
      "a",
      { href: `#/${session.path}/${title.toLowerCase()}`, "aria-current": title === open.title && "page" },
      title,
    );

  const [counts, errors] = [h("p.muted.one-line"), h("div", { role: "alert" })];
  session.watch(
    ({ error }) => error,
    ({ error }) => fill(errors, error && h("p.notice.bad", plain(error))),
  );
  session.watch(
    ({ labelled, pool, progress }) => [labelled, pool, progress],
    ({ labelled, pool, progress }) => {
      fill(counts, `${number(labelled)} of ${number(pool)} labelled`, progress && stage(progress));
    },
  );
  const nav = h("nav.tabs", { "aria-label": "Session" }, tabs.map(link));
  return [h("div.heading", h("div.title", h("h1.one-line", id), counts), nav), errors, open.view(session)];
}

function stage({ stage: name, done, total }) {
  return h("span.stage", ` · ${stageName(name)}, ${percent(done / (total || 1))}`);
}
