// Builds elements. Children that are not nodes become text, so users' text is never markup.

import { direction } from "./direction.js";

const present = (value) => value !== null && value !== undefined && value !== false;

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** `h("p.note", {id: "x"}, ...children)`: a tag with its classes. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const all = { class: classes.join(" ") || null, ...attributes };
  const element = build(document.createElement(tag), all, rest);
  if (tag === "bdi" || attributes.dir === "auto") orient(element);
  return element;
}

/** Sets an element's direction from most of its text, and a field's again as the person types. */
function orient(element) {
  const update = () => (element.dir = direction(element.value ?? element.textContent) ?? "auto");
  if ("value" in element) element.addEventListener("input", update);
  update();
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const button = (text, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick }, text);
export const keyHint = (key) => h("kbd", { "aria-hidden": "true" }, key);
export const keyButton = (key, text, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", "aria-keyshortcuts": key, onclick }, keyHint(key), h("span", text));
export const card = (title, ...children) => h("section.card", h("h2", title), children);
export const field = (text, input) => h("label.field", h("span", text), input);
export const check = (text, input) => h("label.check", input, h("span", text));
export const checkbox = (checked = false) => h("input", { type: "checkbox", checked });
export const option = (value, text = value) => h("option", { value }, text);
export const options = (names) => names.map((name) => option(name));
export const optionsOf = (pairs) => [...pairs].map(([value, text]) => option(value, text));

/** Replaces the options of a `select`. Its value stays, unless that option is gone. */
export function setOptions(select, ...choices) {
  const { value } = select;
  fill(select, choices).value = value;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

/** The paragraphs of a text, each in its own direction. One without letters takes that of the whole. */
export function paragraphs(text) {
  const whole = direction(text);
  return (text.match(/[^\n]*\n+|[^\n]+/g) ?? []).map((paragraph) =>
    h("span.line", { dir: direction(paragraph) ?? whole }, paragraph),
  );
}

/** A document's text in a list. A long one scrolls, also by keyboard. */
export const passage = (text) => h("div.passage", { tabindex: text.length > 300 && "0" }, paragraphs(text));

export function table(columns, rows) {
  const row = ([name, ...cells]) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("bdi", name)),
      cells.map((cell) => h("td", cell)),
    );
  const head = h(
    "tr",
    columns.map((column) => h("th", { scope: "col" }, column)),
  );
  return h("div.scrolls", { tabindex: "0" }, h("table", h("thead", head), h("tbody", rows.map(row))));
}

/** A group of radio buttons. `choices` maps each value to its title and a note. */
export function radios(question, choices, initial, changed) {
  const name = question;
  const choice = ([value, [title, note]]) =>
    h(
      "label.radio",
      h("input", { type: "radio", name, value, onchange: () => changed(value) }),
      h("span", h("strong", title), h("span.muted", note)),
    );
  const element = h("fieldset", h("legend", question), h("div.radios", Object.entries(choices).map(choice)));
  const set = (value) => (element.querySelector(`[value=${value}]`).checked = true);
  set(initial);
  return { element, set };
}

/** A card whose content `show` replaces. It is hidden while it has no content. */
export function panel(title, footer) {
  const body = h("div.stack");
  const element = card(title, body, footer);
  element.hidden = true;
  return { element, show: (content) => (element.hidden = !fill(body, content).hasChildNodes()) };
}
