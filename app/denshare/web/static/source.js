// The source's side: from a file to a paid-for center.

import { ask, ownCenters, request } from "./api.js";
import { ColumnPicker } from "./column-picker.js";
import { $, menu, svg } from "./dom.js";
import { showCenter } from "./source-result.js";
import { inStep } from "./step.js";
import { offerReadingOptions, outline } from "./table-file.js";
import { costInWords } from "./wording.js";

const EXAMPLE_FIELDS = {
  "#center-name": "example",
  "#dataset": "example",
  "#population": "United flights from New York, 2013",
};

const form = $("#fit-form");
const columns = new ColumnPicker($("#source-columns"));
const readingOptions = offerReadingOptions($("#source-file-step"), () => readFile(file));
let file = null;
let isExample = false;
let affordable = false;
let fitting = false;
/** Stands for the form as it is now. However often it is sent, the service charges for it once. */
let attempt = newAttempt();

export function openSource() {
  showCost();
  inStep($("#stored-form"), async (signal) => {
    const names = await ownCenters(signal);
    menu(names, null, $("#stored"));
    $("#stored-form").hidden = !names.length;
  });
}

function newAttempt() {
  return { key: crypto.getRandomValues(new Uint32Array(4)).join("-"), done: false };
}

function updateButton() {
  $("#fit").disabled = fitting || attempt.done || !affordable || !columns.chosen.length;
  $("#fit").textContent = fitting
    ? "Fitting…"
    : attempt.done
      ? "Fitted. Change a setting to fit again"
      : "Fit the center";
}

function readFile(chosen, ticked = []) {
  file = chosen;
  attempt = newAttempt();
  offerColumns({ columns: [], names: [], numeric: [] }, []);
  $("#source-file-status").replaceChildren();
  return inStep($("#source-file-step"), async (signal) => {
    if (!file) return;
    const table = await outline(file, readingOptions(), signal);
    $("#source-file-status").append(`${file.name} · ${table.size}. ${table.inWords}`);
    offerColumns(table, ticked);
  });
}

function offerColumns(table, ticked) {
  columns.offer(table, table.numeric.length === 1 ? table.numeric : ticked);
  menu(table.names, "None", $("#person"));
  $("#source-columns-step").disabled = !table.names.length;
  updateButton();
}

function showCost() {
  affordable = false;
  updateButton();
  return inStep($("#cost-part"), async (signal) => {
    const query = { dataset: $("#dataset").value, epsilon: $("#epsilon").value };
    const cost = await ask("source/cost", { query, signal });
    $("#cost").replaceChildren(meter(cost), costInWords(cost));
    affordable = cost.releases_left > 0;
    updateButton();
  });
}

function meter({ limit_epsilon, spent_epsilon, spent_epsilon_after, releases_left }) {
  const width = (epsilon) => `${epsilon < limit_epsilon ? (100 * epsilon) / limit_epsilon : 100}%`;
  return svg(
    "svg",
    { class: releases_left ? "meter" : "meter over", "aria-hidden": true },
    svg("rect", { class: "planned", height: "100%", width: width(spent_epsilon_after) }),
    svg("rect", { height: "100%", width: width(spent_epsilon) }),
  );
}

function fitOptions() {
  const { chosen } = columns;
  const person = $("#person").value || null;
  return {
    name: $("#center-name").value,
    dataset: $("#dataset").value,
    epsilon: $("#epsilon").value,
    columns: chosen.map(({ entry }) => entry),
    bounds: chosen.map(({ bounds }) => bounds.join(":")),
    resolution: chosen.map(({ step }) => step),
    units: chosen.some(({ unit }) => unit) ? chosen.map(({ unit }) => unit) : null,
    person,
    max_rows_per_person: person && $("#rows-per-person").value,
    issuer: $("#issuer").value || null,
    population: $("#population").value || null,
    ...readingOptions(),
  };
}

async function fit() {
  const sent = attempt;
  fitting = true;
  updateButton();
  await inStep($("#fit-step"), async () => {
    const fitted = await ask("source/fit", { file, query: fitOptions(), headers: { "Idempotency-Key": sent.key } });
    await showCenter(fitted).catch((error) => {
      error.message = `It is stored as ${fitted.name}, version ${fitted.version}, but cannot be shown: ${error.message}`;
      throw error;
    });
    sent.done = true;
  });
  fitting = false;
  openSource(); // a fit that failed may have been paid for too
}

function tryExample() {
  inStep($("#source-file-step"), async (signal) => {
    const example = await (await request("static/united.csv", { signal })).blob();
    const chosen = new DataTransfer();
    chosen.items.add(new File([example], "united.csv"));
    form.reset();
    isExample = true;
    $("#source-file").files = chosen.files;
    for (const [selector, value] of Object.entries(EXAMPLE_FIELDS)) $(selector).value = value;
    readFile(chosen.files[0], ["arr_delay"]);
    showCost();
  });
}

function chooseFile({ target }) {
  if (isExample) {
    // Real rows must not be charged to the example's budget, nor published under its description.
    for (const selector of Object.keys(EXAMPLE_FIELDS)) $(selector).value = $(selector).defaultValue;
    isExample = false;
    showCost();
  }
  readFile(target.files[0]);
}

form.oninput = () => {
  attempt = newAttempt();
  updateButton();
};
form.onsubmit = (event) => {
  event.preventDefault();
  fit();
};
// Enter in a text field must not spend the budget.
form.onkeydown = (event) => {
  if (event.key === "Enter" && event.target.matches("input:not([type=file])")) event.preventDefault();
};
$("#stored-form").onsubmit = (event) => {
  event.preventDefault();
  inStep($("#stored-form"), () => showCenter({ name: $("#stored").value }));
};
$("#dataset").oninput = $("#epsilon").oninput = showCost;
$("#source-file").onchange = chooseFile;
$("#source-example").onclick = tryExample;
