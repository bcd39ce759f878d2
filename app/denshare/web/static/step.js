// Work that belongs to one part of the page, which shows that it is busy and what went wrong.

import { $, button, html } from "./dom.js";
import { changeKey } from "./keys.js";
import { termsAdded } from "./wording.js";

const TYPING_PAUSE_MS = 300;

const running = new WeakMap();
const refusedForKey = new Map();

/** Runs `work(signal)`, which only reads. It aborts older work in that part, so a slow answer cannot win. */
export async function load(part, work) {
  const error = await attempt(part, work);
  if (needsKey(error)) refusedForKey.set(part, () => load(part, work));
}

/** A button for work that changes something. It runs once at a time, and never again unasked. */
export function action(text, work, kind) {
  const part = html("div", { class: "action" });
  const pressed = button(text, run, kind);
  async function run() {
    if (pressed.ariaDisabled) return;
    pressed.ariaDisabled = true; // a button that is truly disabled loses the focus
    const error = await attempt(part, work);
    pressed.ariaDisabled = null;
    if (error) (error.control ?? $(":scope > .error", part)).focus();
    if (needsKey(error)) refusedForKey.set(part, () => forget(part));
  }
  part.append(pressed);
  return part;
}

/** Removes the error of a part, or of an action, whose inputs have changed. */
export function forget(part) {
  refusedForKey.delete(part);
  $(":scope > .error", part)?.remove();
}

async function attempt(part, work) {
  running.get(part)?.abort();
  const controller = new AbortController();
  running.set(part, controller);
  forget(part);
  part.ariaBusy = true;
  try {
    await work(controller.signal);
  } catch (error) {
    if (controller.signal.aborted) return;
    part.append(html("div", { class: "error", role: "alert", tabindex: -1 }, error.message, remedy(error)));
    for (const notice of error.notices ?? []) pointOut(notice);
    return error;
  } finally {
    if (!controller.signal.aborted) part.ariaBusy = null;
  }
}

/** Brings the controls that a notice speaks of into sight. Of those that each column has, only its own column's. */
function pointOut(notice) {
  const terms = [notice.field, ...notice.parts.map(({ term }) => term), ...termsAdded(notice)];
  for (const label of document.querySelectorAll("[data-term]")) {
    const { term, column } = label.dataset;
    if (!terms.includes(term) || (column && notice.column && column !== notice.column)) continue;
    label.classList.add("wanted");
    if (column && notice.column) label.dispatchEvent(new CustomEvent("refused", { detail: notice }));
  }
}

/** So that a file is not sent again at each letter. */
export async function pauseInTyping() {
  if (document.activeElement.matches("textarea, input:not([type])"))
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
}

const needsKey = (error) => [401, 403].includes(error?.status);

const remedy = (error) =>
  needsKey(error) && [" ", button(error.status === 401 ? "Enter a key" : "Use another key", changeKey, "link")];

addEventListener("keychange", () => {
  for (const mend of [...refusedForKey.values()]) mend();
});
