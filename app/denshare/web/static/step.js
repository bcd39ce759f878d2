// Work that belongs to one part of the page, which shows that it is busy and what went wrong.

import { $, html } from "./dom.js";
import { changeKey } from "./keys.js";

const running = new WeakMap();

/** Runs `work(signal)`. Newer work in the same part aborts it, so a slow answer cannot overwrite a later one. */
export async function inStep(part, work) {
  running.get(part)?.abort();
  const controller = new AbortController();
  running.set(part, controller);
  const alert = $(":scope > .error", part);
  alert.replaceChildren();
  part.classList.add("busy");
  try {
    await work(controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) alert.append(html("p", {}, error.message), remedy(error));
  } finally {
    if (!controller.signal.aborted) part.classList.remove("busy");
  }
}

function remedy({ status }) {
  if (status !== 401 && status !== 403) return "";
  const button = html("button", { type: "button", class: "link" }, status === 401 ? "Enter a key" : "Use another key");
  button.onclick = changeKey;
  return html("p", {}, status === 403 && "Each key allows only some actions, and this is not one of them. ", button);
}
