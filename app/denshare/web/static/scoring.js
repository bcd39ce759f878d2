// Results held against a model's intervals: a whole file, or one that is typed.

import { ask, download } from "./api.js";
import { card, hint, html, put, stack, status, table } from "./dom.js";
import { isExample } from "./examples.js";
import { Mistake, checkbox, field, fields, numberIn, textInput, tick } from "./fields.js";
import { OwnData } from "./own-data.js";
import { action, forget, load } from "./step.js";
import { sentences } from "./wording.js";

/** A form for new rows of `model`, whose `work(read)` gives what to show under it until the rows change. */
export function newRowsForm(model, purpose, text, work, ...extras) {
  const outcome = stack();
  let edits = 0;
  const edited = () => {
    edits += 1;
    put(outcome);
    forget(run);
  };
  const show = async () => {
    const read = await data.read();
    const asOf = edits;
    const shown = await work(read);
    if (asOf === edits) put(outcome, shown).querySelector("h2").focus();
  };
  const run = action(text, show, "primary");
  const data = new OwnData({ settings: ["unit", "factor"], ...purpose, onChange: edited });
  data.setSubject({ ...model, isExample: isExample(model.provenance.center_metadata) });
  return { controls: [data.element, html("div", { class: "stack", oninput: edited }, extras), run], outcome };
}

export function scoring(model, which) {
  const [approved, choice] = [checkbox(), stack()];
  load(choice, async (signal) => {
    const { in_force } = await ask("target/approvals", { query: { name: model.name }, signal });
    approved.checked = Boolean(in_force);
    put(choice, in_force && tick("Use the approved table that is in force", approved));
  });
  const flag = async ({ file, query }) => {
    const asked = { file, query: { ...query, ...(approved.checked ? { name: model.name, approved: true } : which) } };
    const { headline, shown, reading } = await ask("target/flags", asked);
    return card(
      "Flagged results",
      html("p", {}, headline),
      hint(sentences(reading.notices)),
      shown.length > 1 && table("Results outside their interval or not judged", shown),
      action("Download your table with its flags", () => download("flagged.", "score", asked)),
    );
  };
  const purpose = { example: "today.csv", isLenient: true };
  const { controls, outcome } = newRowsForm(model, purpose, "Flag the results", flag, choice);
  const lead = hint("Each result is held against the 95% interval of its own group. Nothing is stored.");
  return [card("Flag results as low or high", lead, controls), outcome];
}

export function lookup(which, { column, given }) {
  const value = textInput();
  const answer = stack();
  const onsubmit = (event) => {
    event.preventDefault();
    load(put(answer), async (signal) => {
      if (numberIn(value) === null) throw new Mistake("Type a result to look up.");
      const { headline } = await ask("target/flags", {
        json: { ...which, column, given, x: [numberIn(value)] },
        signal,
      });
      put(answer, status(headline));
    });
  };
  const controls = fields(field(`A result of ${column}`, value), html("button", {}, "Look up"));
  controls.classList.add("narrow");
  return html("form", { class: "stack", onsubmit, oninput: () => load(put(answer), () => {}) }, controls, answer);
}
