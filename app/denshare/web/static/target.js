// The target's side: from a center and some data to a stored model.

import { ask } from "./api.js";
import { CenterPicker } from "./center-picker.js";
import { DataPicker } from "./data-picker.js";
import { $ } from "./dom.js";
import { Matching } from "./matching.js";
import { inStep } from "./step.js";
import { showModel } from "./target-result.js";

const center = new CenterPicker(changeCenter);
const data = new DataPicker(rematch);
const matching = new Matching();
let adapting = false;
let justShown;

export function openTarget() {
  if (!center.picked || justShown) center.refresh(justShown);
  justShown = undefined;
}

function changeCenter() {
  data.offerExampleFor(center.picked);
  if (center.picked) matching.setCenter(center.picked);
  rematch();
}

function rematch() {
  const ready = center.picked && data.picked;
  if (ready) matching.setTable(data.picked);
  $("#matching").hidden = !ready;
  updateButton();
}

function updateButton() {
  $("#adapt").disabled = adapting || !center.picked || !data.picked;
  $("#adapt").textContent = adapting ? "Adapting…" : "Adapt";
}

async function adapt() {
  // An earlier result must not pass for that of data which was refused.
  $("#target-result").hidden = true;
  $("#target-empty").hidden = false;
  const { headings, columns, convert } = matching.read();
  const settings = { ...center.picked.choice, name: $("#model-name").value, columns, convert };
  const { file, query } = data.picked;
  const read = await ask("tables/rows", { file, query: { ...query, columns: headings } });
  const { x: table, row_numbers, reading } = read;
  const adaptation = {
    ...settings,
    row_numbers,
    units: reading.columns.slice(0, columns.length).map(({ unit }) => unit),
    x: table.map((row) => row.slice(0, columns.length)),
    y: headings.length > columns.length ? table.map((row) => row.at(-1)) : null,
  };
  showModel(await ask("target/adapt", { json: adaptation }), adaptation, reading);
}

$("#adapt-form").onsubmit = async (event) => {
  event.preventDefault();
  adapting = true;
  updateButton();
  await inStep($("#adapt-form"), adapt);
  adapting = false;
  updateButton();
};
addEventListener("centershown", ({ detail }) => (justShown = detail));
