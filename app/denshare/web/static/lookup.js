// One typed result, held against a model.

import { ask } from "./api.js";
import { html, put, stack, status } from "./dom.js";
import { Mistake, field, fields, menu, numberIn, offer, textInput } from "./fields.js";
import { load } from "./step.js";

export function lookup({ name, version, by, is_smooth }, { column, given, levels, is_merged }) {
  const [value, answer] = [textInput(), stack()];
  // Such a line covers several laws, so the result's own group must be said.
  const keys = is_merged || is_smooth ? Object.entries(by).map(([key, own]) => [key, control(own, levels[key])]) : null;
  const onsubmit = (event) => {
    event.preventDefault();
    load(put(answer), async (signal) => {
      if (numberIn(value) === null) throw new Mistake("Type a result to look up.");
      const json = { name, version, column, given: keys?.map(typed) ?? given, x: [numberIn(value)] };
      put(answer, status((await ask("target/flags", { json, signal })).headline));
    });
  };
  const controls = fields(
    keys?.map(([key, own]) => field(key, own)),
    field(`A result of ${column}`, value),
    html("button", {}, "Look up"),
  );
  controls.classList.add("narrow");
  return html("form", { class: "stack", onsubmit, oninput: () => load(put(answer), () => {}) }, controls, answer);
}

const control = (levels, level) =>
  typeof levels[0] === "string" ? offer(menu(), levels, null, level ?? levels[0]) : textInput();

function typed([key, own]) {
  const level = own.matches("select") ? own.value : numberIn(own);
  if (level === null) throw new Mistake(`Type the patient’s ${key}.`);
  return `${key}:${level}`;
}
