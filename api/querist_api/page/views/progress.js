// How good the model is, whether to go on, and the results.

import { mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, card, fill, h } from "../dom.js";
import { outcome } from "../forms.js";
import { curveChart } from "../parts/curve.js";
import { downloadsCard } from "../parts/downloads.js";
import { classTable, headlines, teamTable } from "../parts/figures.js";
import { reviewCard } from "../parts/review.js";
import { repeat } from "../timing.js";

const REFRESH = 3_000;
const MORE_AUDITS = 20;

export function progressView(session) {
  const [errors, tiles] = [h("div", { role: "alert" }), h("div.figures")];
  const [classes, team, curve] = [h("div.stack"), h("div.stack"), curveChart(session.signal)];
  const writer = mayWrite();
  let shown;

  async function load() {
    const [quality, annotators] = await Promise.all([
      get(`${session.path}/quality`),
      writer && get(`${session.path}/annotators`),
    ]);
    fill(errors);
    const now = JSON.stringify([quality, annotators, session.state.pool]);
    if (now === shown) return;
    shown = now;
    fill(tiles, headlines(quality, session.state));
    fill(classes, classTable(quality));
    fill(team, annotators && teamTable(annotators));
    curve.show(quality.curve);
  }

  const report = (error) => fill(errors, !session.trouble && h("p.notice.bad", error.message));
  repeat(REFRESH, session.signal, () => load().catch(report));
  return [
    errors,
    tiles,
    h(
      "div.pair",
      card("Learning curve", curve.element),
      card("Classes", classes, writer && moreAudits(session)),
    ),
    writer && [h("div.pair", card("Annotators", team), downloadsCard(session)), reviewCard(session)],
  ];
}

function moreAudits(session) {
  const { line, run } = outcome();
  const ask = async () => {
    await session.change({ extra_audits: session.state.extra_audits + MORE_AUDITS });
    return `${MORE_AUDITS} more audits are next in line.`;
  };
  return [
    h("p.muted", "Audits are documents drawn at random. More of them make every estimate surer."),
    button(`Ask for ${MORE_AUDITS} more audits`, () => run(ask)),
    line,
  ];
}
