// Form controls. A number is typed as text, since a browser's own number field drops a comma without a word.

import { html, put } from "./dom.js";

/** `term` is the service's name for the option, so that a refusal which speaks of it can bring it into sight. */
export const field = (label, control, term) => html("label", { "data-term": term }, html("span", {}, label), control);

export const fields = (...children) => html("div", { class: "fields" }, children);

/** The placeholder is never empty, since the styles tell by it whether anything was typed. */
export const textInput = (placeholder = " ", attributes = {}) =>
  html("input", { placeholder, autocomplete: "off", spellcheck: "false", ...attributes });

const lastTyped = new Map();

/** An input that starts with what was last typed into another for the same `purpose`. */
export function recalling(purpose, input) {
  input.value = lastTyped.get(purpose) ?? "";
  input.addEventListener("input", () => lastTyped.set(purpose, input.value));
  return input;
}

export const checkbox = () => html("input", { type: "checkbox" });

/** A browser says nothing when a file of the same name is chosen again, though it may have been corrected. */
export function fileChooser() {
  const chooser = html("input", { type: "file" });
  chooser.onclick = () => {
    const before = new DataTransfer();
    for (const file of chooser.files) before.items.add(file);
    chooser.value = "";
    chooser.oncancel = () => (chooser.files = before.files);
  };
  return chooser;
}

export const tick = (label, box, term) => html("label", { class: "tick", "data-term": term }, box, label);

/** A menu of `[value, text]` pairs. */
export const menu = (choices = []) =>
  html(
    "select",
    {},
    choices.map(([value, text]) => new Option(text, value)),
  );

/** Fills a menu with `names`. What was chosen stays, even if it is gone, so that no setting lapses unseen. */
export function offer(select, names, none, chosen = select.value) {
  const options = [...new Set([...names, chosen])].filter(Boolean).map((name) => new Option(name, name));
  return Object.assign(put(select, none && new Option(none, ""), options), { value: chosen });
}

/** Optional settings. Folding hides only those that are not in force. */
export const fold = (title, ...children) =>
  html("div", { class: "fold" }, html("details", {}, html("summary", {}, title)), html("div", {}, children));

export class Mistake extends Error {
  constructor(message, control) {
    super(message);
    this.control = control;
  }
}

const NUMBER = /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i;
const commaIsLocal = (0.5).toLocaleString(navigator.language).includes(",");
const THOUSANDS = commaIsLocal ? /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/ : /^[-+]?[1-9]\d{0,2},\d{3}$/;

function refuse(input, reason) {
  throw new Mistake(`“${input.ariaLabel ?? input.closest("label").firstChild.textContent}”: ${reason}`, input);
}

function parsed(typed, input) {
  const text = typed.replace("−", "-");
  if (THOUSANDS.test(text))
    refuse(input, `${text} may be ${text.replace(/[.,]/, "")} or ${text}0. Type the one you mean.`);
  const value = NUMBER.test(text) ? Number(text.replace(",", ".")) : NaN;
  return Number.isFinite(value) ? value : refuse(input, `${text} is not a number.`);
}

/** With either decimal mark. Null if nothing was typed. */
export const numberIn = (input) => (input.value.trim() ? parsed(input.value.trim(), input) : null);

/** From "12, 20, 50", "12 20 50" or "0,5; 1; 2". A comma is a decimal mark only beside `;` or another `separator`. */
export function numbersIn(input, separator = /;/) {
  const text = input.value.trim();
  const clear = [/;/, separator].find((own) => own.test(text));
  if (!clear && /\d,\d/.test(text) && /\d\s+\d/.test(text))
    refuse(input, `${text} could be read in two ways. Put a semicolon between the numbers.`);
  return textsIn(input, clear ?? /[,\s]/).map((part) => parsed(part, input));
}

export const textsIn = (input, separator = ";") =>
  input.value
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);
