// Building the page. Text only ever becomes text nodes, so no name or prompt can turn into markup.

export const $ = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `/static/icons.svg#${name}` }));
export const percent = (share) => `${Math.round(share * 100)}%`;
export const clamp = (share) => Math.min(Math.max(share, 0), 1);
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Where a pointer is in an element, as shares of its sides. */
export function pointIn(element, event) {
  const box = element.getBoundingClientRect();
  return [clamp((event.clientX - box.left) / box.width), clamp((event.clientY - box.top) / box.height)];
}

export function place(element, [x, y]) {
  element.style.setProperty("--x", `${x * 100}%`);
  element.style.setProperty("--y", `${y * 100}%`);
}

/** Leaves an unchanged text alone, so that screen readers do not say it again. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const drawn = new WeakMap();

/** Rebuilds an element's children only when `facts` have changed, keeping the keyboard's place. */
export function redraw(element, facts, build) {
  const text = JSON.stringify(facts);
  if (drawn.get(element) === text) return;
  drawn.set(element, text);
  const focusable = () => [...element.querySelectorAll("button, input")];
  const index = focusable().indexOf(document.activeElement);
  element.replaceChildren(...build().filter(Boolean));
  if (index >= 0) (focusable()[index] ?? focusable().at(-1))?.focus();
}

/** Marks the button whose `value` is `chosen`. */
export function press(element, chosen) {
  for (const button of element.querySelectorAll("button[value]")) {
    button.setAttribute("aria-pressed", button.value === String(chosen ?? ""));
  }
}

export const tile = (value, picture, title, detail, click) =>
  html("button", { class: "tile", value, click }, picture, html("span", {}, title), detail && html("small", {}, detail));

export const iconButton = (name, label, click) =>
  html("button", { class: "quiet", "aria-label": label, title: label, click }, icon(name));

/** A message from the program, with what stands between backticks as code. */
export const prose = (text, code = (part) => html("code", {}, part)) =>
  text.split("`").map((part, index) => (index % 2 ? code(part) : part));

let toastTimer;

export function toast(text, { failed = false, undo } = {}) {
  const dismiss = () => $("toast").replaceChildren();
  const button = undo
    ? html("button", { click: () => (dismiss(), undo()) }, "Undo")
    : failed && iconButton("cross", "Dismiss", dismiss);
  $("toast").replaceChildren(html("div", { class: failed ? "failed" : null }, html("span", {}, ...prose(text)), button));
  clearTimeout(toastTimer);
  if (!failed) toastTimer = setTimeout(dismiss, 6000);
}
