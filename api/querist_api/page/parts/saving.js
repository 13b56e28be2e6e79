// Saving a file, with word of how far a long download has come.

import { download, get } from "../api.js";
import { count, interval, number, percent, stageName } from "../format.js";
import * as outbox from "../outbox.js";
import { sleep } from "../timing.js";

const PAUSE = 500; // milliseconds between looks at the progress
const WAITING = ["table", "predictions"]; // for the session to be ready

const progressText = ({ stage, done, total }) =>
  stage === "writing"
    ? `Labelling your table: ${number(done)} of ${count(total, "row")}…`
    : total
      ? `${stageName(stage)} first, ${percent(done / total)}…`
      : "Preparing the file…";

function aboutFast({ copied, accuracy }) {
  const right = accuracy ? `About ${percent(accuracy.estimate)} right (${interval(accuracy)}).` : "";
  return `${count(copied, "row")} did not need a close reading. ${right}`;
}

/** Tries again for as long as the session is preparing. `query()` may change meanwhile. */
async function whenReady(session, path, query) {
  for (let last = !WAITING.includes(path); ; ) {
    try {
      const asked = query();
      return { name: await download(`${session.path}/${path}`, asked), fast: asked.fast };
    } catch (error) {
      if (last || error.status !== 409) throw error;
    }
    do {
      await sleep(PAUSE);
      const { ready, failing } = await get(session.path);
      last = ready || failing.some((work) => ["features", "round"].includes(work));
    } while (!last && !query().fast);
  }
}

/** Returns what to say at the end. `show` gets what to say until then. */
export async function save(session, path, query, show) {
  await outbox.drained();
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const progress = () => get(`${session.path}/downloads/${id}`).catch(() => null);
  let ended = !WAITING.includes(path);
  (async () => {
    for (await sleep(PAUSE); !ended; await sleep(PAUSE)) {
      const now = await progress();
      if (now && !ended) show(progressText(now));
    }
  })();
  try {
    const named = () => ({ ...query(), download: path === "table" ? id : null });
    const { name, fast } = await whenReady(session, path, named);
    const result = fast && (await progress());
    return `Downloaded ${name}. ${result ? aboutFast(result) : ""}`.trim();
  } finally {
    ended = true;
  }
}
