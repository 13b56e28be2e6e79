// Notices that stay, also on other views, until they are dismissed.

import { button, h } from "./dom.js";

export const notify = (...message) => post("bad", message);
export const remind = (...message) => post("warning", message);

function post(kind, message) {
  const notice = h(
    `div.notice.${kind}`,
    h("p", message),
    button("Dismiss", () => notice.remove()),
  );
  document.querySelector("#notices").append(notice);
}
