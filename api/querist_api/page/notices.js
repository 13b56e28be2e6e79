// Error notices that stay, also on other views, until they are dismissed.

import { button, h } from "./dom.js";

export function notify(...message) {
  const notice = h(
    "div.notice.bad",
    h("p", message),
    button("Dismiss", () => notice.remove()),
  );
  document.querySelector("#notices").append(notice);
}
