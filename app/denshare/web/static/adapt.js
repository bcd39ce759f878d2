// The target's form: from a center and a laboratory's own results to a stored model.

import { ask } from "./api.js";
import { CenterPicker } from "./center-picker.js";
import { card, heading, hint, html } from "./dom.js";
import { EXAMPLE_ROWS, isExample } from "./examples.js";
import { Mistake, checkbox, field, fold, textInput, tick } from "./fields.js";
import { rememberRows } from "./model.js";
import { OwnData } from "./own-data.js";
import { go } from "./routes.js";
import { action, forget } from "./step.js";

const name = textInput();
const keepAll = checkbox();
const run = action("Find my intervals", adapt, "primary");
const data = new OwnData({
  settings: ["unit", "factor", "low", "high", "step"],
  examples: EXAMPLE_ROWS.adapt,
  mayBePairs: true,
  onChange: () => forget(run),
});
const center = new CenterPicker(() => {
  const { picked } = center;
  name.placeholder = picked?.free_name ?? " ";
  data.setSubject(picked && { ...picked, isExample: isExample(picked.metadata) });
});

const form = html(
  "div",
  { class: "stack steps" },
  card("Choose a center", center.element),
  card("Add your routine results, or your volunteers’", data.element),
  card(
    "Name the model",
    field("Name", name),
    hint(
      "Give the name of an existing model to make its next version, which other programs will then be answered from.",
    ),
    fold("More", tick("Keep results that look like errors", keepAll, "keep_all")),
    run,
  ),
);

export function adaptScreen(params) {
  center.refresh(params);
  const lead =
    "A center gives the shape of a large population. Your own results move it to your method and your people.";
  return [heading("Find your reference intervals", lead), form];
}

async function adapt() {
  if (!center.picked) throw new Mistake("Choose a center.", center.origin);
  const { choice } = center.picked;
  const { fields, settings } = await data.read();
  const chosenName = name.value.trim() || (await ask("target/preview", { json: choice })).free_name;
  const json = { ...choice, ...settings, ...fields, name: chosenName, keep_all: keepAll.checked };
  const model = await ask("target/adapt", { json });
  rememberRows(model, fields);
  go("model", { name: model.name, version: model.version });
}
