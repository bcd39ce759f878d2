// Elements are built from nodes and text, never from markup, so nobody's column name can become code.

export const $ = (selector, within = document) => within.querySelector(selector);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const field = (label, control) => html("label", {}, html("span", {}, label), control);

export const numberInput = (attributes = {}) => html("input", { type: "number", step: "any", ...attributes });

/** A menu of `names`, after an optional entry for none of them, whose value is empty. */
export function menu(names, none, select = html("select", {})) {
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...names.map((name) => new Option(name, name)));
  return select;
}

/** Each row starts with its own heading. */
export function table(headings, rows) {
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  const body = rows.map(([heading, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, heading),
      cells.map((cell) => html("td", {}, cell)),
    ),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, body));
}

/** Swaps a placeholder for its result, and takes a keyboard or screen reader there. */
export function reveal(result, placeholder) {
  placeholder.hidden = true;
  result.hidden = false;
  $("h2", result).focus();
}
