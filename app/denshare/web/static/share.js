// The source's form: from a file to the options of a fit. Nothing here spends; review.js does.

import { ask } from "./api.js";
import { newDataset } from "./budgets.js";
import { card, heading, hint, html, put, stack } from "./dom.js";
import { EXAMPLE } from "./examples.js";
import { Mistake, checkbox, field, fields, fold, menu, numberIn, offer, textInput, tick } from "./fields.js";
import { GroupPicker } from "./group-picker.js";
import { lastAttempt, review } from "./review.js";
import { personMenu } from "./role-menu.js";
import { action, forget, load } from "./step.js";
import { TableInput } from "./table-input.js";
import { TestPicker } from "./test-picker.js";

const table = new TableInput({ examples: action("Try an example hospital", tryExample, "link"), onRead: offerColumns });
const tests = new TestPicker();
const groups = new GroupPicker();
const [together, routine] = [checkbox(), checkbox()];
const togetherField = tick("Describe the tests together, not each alone (up to 8)", together);
const person = personMenu();
const rowsPerPerson = textInput("1");
const dataset = offer(menu(), [], "Choose");
const epsilon = textInput(" ", { value: "1", inputmode: "decimal" });
const [name, issuer, population] = [textInput("Proposed for you"), textInput(), textInput()];
const datasetPart = stack(fields(field("Dataset", dataset), field("Epsilon", epsilon)));
const outcome = stack();
const check = action("Check before publishing", showReview, "primary");
let edits = 0;
let isOfExample = false;

const form = html(
  "div",
  { class: "stack steps", oninput: edited },
  card("Choose your results", table.element, hint("The rows go only to this service, which never stores them.")),
  card("Choose the tests and the groups", tests.element, togetherField, groups.element),
  card(
    "Say whose results they are",
    fields(field("Person column", person.select), field("Rows used per person", rowsPerPerson)),
    hint("If someone can have several rows, name the column of patient ids. Ids are never published."),
    tick("These are routine results, which include ill people: describe only the healthy part", routine),
    fields(field("Issuer", issuer), field("Population", population), field("Name", name)),
  ),
  card(
    "Choose the budget that pays",
    hint(
      "Each center tells a little about the people in it, so each dataset, which is one set of people, has a limit. " +
        "Epsilon is how much this center may tell: 1 suits most, and less protects better but needs more rows.",
    ),
    datasetPart,
    fold("A new dataset", newDataset(listDatasets)),
    check,
  ),
);

export function shareScreen() {
  edited();
  listDatasets();
  const lead =
    "A center summarises many results, with noise that protects every patient. It is all that a partner gets.";
  return [heading("Share a center", lead), form, outcome, lastAttempt];
}

function listDatasets(chosen) {
  if (chosen) edited();
  return load(datasetPart, async (signal) => {
    const { budgets } = await ask("source/budgets", { signal });
    const own = budgets.map((budget) => budget.dataset).filter((name) => name !== EXAMPLE.dataset);
    offer(dataset, own, "Choose", chosen);
  });
}

function offerColumns() {
  tests.offer(table.outline);
  if (table.outline) {
    person.offer(table.outline);
    groups.offer(table.outline);
  }
  edited();
}

/** A review is of the form as it was, so any change takes it away. */
function edited() {
  edits += 1;
  put(outcome);
  forget(check);
  tests.setAside([...groups.headings, person.value]);
  togetherField.hidden = tests.count < 2 || groups.headings.length > 0;
  rowsPerPerson.closest("label").hidden = !person.value;
}

function options() {
  if (!table.outline) throw new Mistake("Choose a file that can be read.", table.chooser);
  const isPanel = groups.headings.length > 0 || (tests.count > 1 && !together.checked);
  const query = {
    ...table.query,
    ...tests.query,
    by: isPanel ? ["", ...groups.by] : null,
    routine: routine.checked || null,
    person: person.value || null,
    max_rows_per_person: person.value ? numberIn(rowsPerPerson) : null,
    dataset: dataset.value,
    epsilon: numberIn(epsilon),
    name: name.value.trim() || null,
    issuer: issuer.value.trim() || null,
    population: population.value.trim() || null,
  };
  if (!query.dataset) throw new Mistake("Choose the dataset of these people, or make a new one.", dataset);
  if (query.epsilon === null) throw new Mistake("Give an epsilon, such as 1.", epsilon);
  return query;
}

async function showReview() {
  await table.reading;
  put(outcome);
  const asOf = edits;
  const shown = await review(table.file, options());
  if (asOf === edits) put(outcome, shown).querySelector("h2").focus();
}

async function tryExample() {
  person.reset();
  await table.useExample("hospital.csv");
  isOfExample = true;
  groups.clear();
  groups.add("Sex", "categories", "F, M");
  groups.add("Age", "smooth", "12, 80");
  [name.value, population.value, routine.checked] = ["", EXAMPLE.population, false];
  offer(
    dataset,
    [...dataset.options].map(({ value }) => value),
    "Choose",
    EXAMPLE.dataset,
  );
  tests.tickAll(true);
}

// Real rows must not be charged to the example's budget, nor published under its description.
table.chooser.addEventListener("change", () => {
  if (!isOfExample) return;
  isOfExample = false;
  if (population.value.startsWith(EXAMPLE.population)) population.value = "";
  dataset.value = "";
  groups.clear();
  listDatasets();
});
tests.offer(null);
