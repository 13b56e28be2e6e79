// How far the work has come, whether to go on, and the results.

import { mayWrite } from "../account.js";
import { get } from "../api.js";
import { button, card, fill, h, panel } from "../dom.js";
import { count, plain } from "../format.js";
import { outcome } from "../forms.js";
import { countChart } from "../parts/class-counts.js";
import { curvePanel, findsCurve, learningCurve } from "../parts/curves.js";
import { downloadsCard } from "../parts/downloads.js";
import { accuracyTiles, classTable, confusionTable, sourceTable } from "../parts/figures.js";
import { nextStepTile, tableTile } from "../parts/finish.js";
import { prismaCard, searchTiles } from "../parts/search-progress.js";
import { teamPanel } from "../parts/team.js";

const MORE_AUDITS = 50;

export function progressView(session) {
  const [finding, writer] = [Boolean(session.state.find), mayWrite()];
  const tiles = h("div.figures");
  const curve = curvePanel(session.signal, finding ? findsCurve : learningCurve);
  const missing = panel("Before you stop");
  const counts = panel("Rows by class");
  const classes = panel("Classes", writer && moreAudits(session));
  const [confusions, sources] = [panel("Often confused"), panel("Labels from files and models")];
  const team = writer ? teamPanel(session) : null;
  const basis = h("p.muted");

  session.follow(
    () =>
      Promise.all([
        get(`${session.path}/quality`),
        writer && get(`${session.path}/annotators`),
        session.state.pool,
        session.state.check_annotators,
      ]),
    ([quality, annotators]) => {
      const { stop } = quality;
      fill(
        tiles,
        finding
          ? searchTiles(quality, session.state)
          : [tableTile(quality), accuracyTiles(quality, session.state), nextStepTile(quality, session)],
      );
      curve.show(quality);
      missing.show(
        !stop.advised &&
          stop.missing.length > 0 &&
          h(
            "ul.points",
            stop.missing.map(({ message }) => h("li", plain(message))),
          ),
      );
      counts.show(!finding && countChart(quality));
      classes.show(!finding && classTable(quality));
      confusions.show(!finding && confusionTable(quality));
      sources.show(sourceTable(quality));
      fill(basis, !finding && quality.people?.note);
      if (team) team.show(annotators);
    },
  );
  const cards = [
    card(finding ? "Finds" : "Learning curve", curve.element),
    finding && writer && prismaCard(session),
    counts.element,
    classes.element,
    writer && downloadsCard(session),
  ];
  return [
    team?.warnings,
    tiles,
    basis,
    missing.element,
    h(
      "div.pair",
      cards,
      [team, confusions, sources].map((each) => each?.element),
    ),
  ];
}

function moreAudits(session) {
  const { line, run } = outcome();
  const ask = async () => {
    const [{ table, finish }] = await Promise.all([get(`${session.path}/quality`), session.refresh()]);
    if (finish && finish.phase !== "learning") return "The table's own sample has taken the place of audits.";
    const more = Math.min(MORE_AUDITS, table.unchecked);
    if (!more) return "People have answered every document, so none is left to audit.";
    await session.change({ extra_audits: session.state.extra_audits + more });
    return `${count(more, "random document")} ${more === 1 ? "is" : "are"} next in line on the Label tab.`;
  };
  return [
    h("p.muted", "Audits are documents drawn at random. More of them make every estimate surer."),
    button(`Ask for ${MORE_AUDITS} more audits`, () => run(ask)),
    line,
  ];
}
