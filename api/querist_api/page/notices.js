// Bad news that outlives the view it came from.

import { button, h } from "./dom.js";

export function notify(...message) {
  const notice = h(
    "div.notice.bad",
    h("p", message),
    button("Dismiss", () => notice.remove()),
  );
  document.querySelector("#notices").append(notice);
}
