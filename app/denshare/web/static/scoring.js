// A file's results, held against a model's intervals.

import { ask, download } from "./api.js";
import { approvedName, fileName } from "./document.js";
import { card, hint, html, put, stack, table } from "./dom.js";
import { EXAMPLE_ROWS, isExample } from "./examples.js";
import { checkbox, tick } from "./fields.js";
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
  let inForce;
  const known = load(choice, async (signal) => {
    const { approvals, in_force } = await ask("target/approvals", { query: { name: model.name }, signal });
    inForce = approvals.find(({ number }) => number === in_force);
    approved.checked = Boolean(inForce);
    put(choice, inForce && tick("Use the approved table that is in force", approved));
  });
  const flag = async ({ file, query, person }) => {
    await known;
    const asked = { ...query, ...(approved.checked ? { name: model.name, approved: true } : which) };
    const saved = `${approved.checked ? approvedName(inForce) : fileName(model)}.flagged.`;
    const { headline, shown, reading } = await ask("target/flags", { file, query: { ...asked, whose: person } });
    return card(
      "Flagged results",
      html("p", {}, headline),
      hint(sentences(reading.notices)),
      action("Download your table with its flags", () => download(saved, "score", { file, query: asked })),
      shown.length > 1 && table("Results outside their interval or not judged", shown, "stacked"),
    );
  };
  const purpose = { examples: EXAMPLE_ROWS.flag, toFlag: true };
  const { controls, outcome } = newRowsForm(model, purpose, "Flag the results", flag, choice);
  const lead = hint("Each result is held against the 95% interval of its own group. Nothing is stored.");
  return [card("Flag results as low or high", lead, controls), outcome];
}
