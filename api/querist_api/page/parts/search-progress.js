// The part of Progress for a search: the recall, the flow of records and the paragraph for a methods section.

import { download, get } from "../api.js";
import { button, h, panel } from "../dom.js";
import { count, number, percent } from "../format.js";
import { outcome } from "../forms.js";
import * as outbox from "../outbox.js";
import { adviceTile, tile } from "./figures.js";

const SHOWN_LINES = 10; // files or reasons in a box

export function searchTiles({ find, stop }, { pool, find: target }) {
  const { found = 0, read = 0, unread = pool, recall } = find ?? {};
  const aim = `The aim is ${percent(target.recall)}.`;
  return [
    tile(
      "Recall",
      recall ? `At least ${Math.floor(100 * recall.low + 1e-9)}%` : "–",
      recall ? `With ${percent(target.confidence)} confidence. ${aim}` : `It needs a first find. ${aim}`,
    ),
    tile("Found", number(found), `In ${count(read, "document")} read`),
    tile(
      stop.advised ? "Reading saved" : "Not read yet",
      percent(unread / (read + unread || 1)),
      count(unread, "document"),
    ),
    adviceTile(stop, "Keep reading"),
  ];
}

export function prismaCard(session) {
  const { line, run } = outcome("Preparing the file…");
  const save = async () => {
    await outbox.drained();
    return `Downloaded ${await download(`${session.path}/prisma`, { format: "svg" })}.`;
  };
  const { element, show } = panel("For your report", [button("Download the flow diagram", () => run(save)), line]);
  session.follow(
    () => get(`${session.path}/prisma`),
    (report) => show([flow(report), h("p.muted", "For the methods section:"), h("p.methods", report.methods)]),
  );
  return element;
}

function flow({ identified, files, duplicates, without_text, unread, screened, excluded, reasons, included }) {
  const removed = [
    { name: "Duplicates", records: duplicates },
    ...(without_text ? [{ name: "Without text", records: without_text }] : []),
  ];
  const steps = [
    [box("Identified", identified, files), box("Removed", duplicates + without_text, removed)],
    [box("To screen", screened + unread), box("Unread", unread)],
    [box("Screened", screened), box("Excluded", excluded, reasons)],
    [box("Included", included)],
  ];
  return h(
    "ol.flow",
    { "aria-label": "Flow of records" },
    steps.map((boxes) => h("li", boxes)),
  );
}

function box(title, total, parts = []) {
  const line = ({ name, records }) => h("small.line", h("bdi", name), `: ${number(records)}`);
  const more = parts.length > SHOWN_LINES && h("small.line", `and ${parts.length - SHOWN_LINES} more`);
  return h("div", h("strong", `${title}: ${number(total)}`), parts.slice(0, SHOWN_LINES).map(line), more);
}
