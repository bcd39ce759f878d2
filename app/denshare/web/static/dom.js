// Elements are built from nodes and text, never from markup, so nobody's column name can become code.

export const $ = (selector, within = document) => within.querySelector(selector);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replaces what `element` holds. Lists are opened, and whatever is empty or false is left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const stack = (...children) => html("div", { class: "stack" }, children);
export const hint = (...text) => html("p", { class: "hint" }, text);
export const status = (...text) => html("p", { class: "status", role: "status" }, text);
export const warning = (...text) => html("p", { class: "warning" }, text);
export const actions = (...children) => html("div", { class: "actions" }, children);
export const button = (text, onclick, kind) => html("button", { type: "button", class: kind, onclick }, text);
export const link = (text, href, kind) => html("a", { href, class: kind }, text);

export const heading = (title, lead) =>
  html("header", {}, html("h1", { tabindex: -1 }, title), lead && html("p", { class: "lead" }, lead));

export const card = (title, ...children) =>
  html("section", { class: "card stack" }, html("h2", { tabindex: -1 }, title), children);

export const facts = (pairs) =>
  html(
    "dl",
    {},
    pairs.map(([label, text]) => [html("dt", {}, label), html("dd", {}, text)]),
  );

export const headRow = (headings) =>
  html(
    "thead",
    {},
    html(
      "tr",
      {},
      headings.map((text) => html("th", { scope: "col" }, text)),
    ),
  );

/** Each row starts with its own heading. A wide table scrolls in its place, unless it is `stacked` on a phone. */
export function table(label, [headings, ...rows], kind = "") {
  const row = ([first, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row", "data-heading": headings[0] }, first),
      cells.map((cell, at) => html("td", { "data-heading": headings[at + 1] }, cell)),
    );
  const whole = html("table", {}, headRow(headings), html("tbody", {}, rows.map(row)));
  return html("div", { class: `scroll ${kind}`, role: "region", "aria-label": label, tabindex: 0 }, whole);
}
