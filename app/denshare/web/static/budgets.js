// The datasets, what each has spent, and the deliberate making of a new one.

import { ask } from "./api.js";
import { card, facts, heading, hint, link, status, svg, table } from "./dom.js";
import { EXAMPLE } from "./examples.js";
import { Mistake, field, fields, fold, numberIn, textInput } from "./fields.js";
import { counted, figure, when } from "./format.js";
import { address, go } from "./routes.js";
import { action } from "./step.js";

export async function budgetsScreen(_, signal, news) {
  const { budgets } = await ask("source/budgets", { signal });
  const lead =
    "Every center tells a little about the people in it. Epsilon measures how much, and a dataset’s limit caps " +
    "what all of its centers tell together. Several fits cost less than the sum of their epsilons.";
  return [
    heading("Privacy budgets", lead),
    news && status(news),
    budgets.map(budget),
    card(
      "A new dataset",
      newDataset((made) => go("budgets", {}, `The dataset ${made} has been made.`)),
    ),
  ];
}

export function meter(limit, spent, after = spent) {
  const width = (epsilon) => `${epsilon < limit ? (100 * epsilon) / limit : 100}%`;
  return svg(
    "svg",
    { class: after > limit ? "meter over" : "meter", "aria-hidden": true },
    svg("rect", { class: "planned", height: "100%", width: width(after) }),
    svg("rect", { height: "100%", width: width(spent) }),
  );
}

export function newDataset(onMade) {
  const [name, limit] = [textInput(), textInput("4")];
  const make = async () => {
    const dataset = name.value.trim();
    if (!dataset) throw new Mistake("Give the dataset a name.", name);
    if (dataset === EXAMPLE.dataset) throw new Mistake("That name is kept for the example. Choose another.", name);
    const { new_dataset, limit_epsilon } = await ask("source/cost", { query: { dataset } });
    if (!new_dataset) throw new Mistake(`There is a dataset ${dataset} already.`, name);
    await setLimit(dataset, numberIn(limit) ?? limit_epsilon);
    name.value = limit.value = "";
    await onMade(dataset);
  };
  return [
    hint("Make one only for people who are in no other dataset. Two budgets for the same people protect them less."),
    fields(field("Name of the dataset", name), field("Its limit", limit)),
    action("Make the dataset", make),
  ];
}

const setLimit = (dataset, limit_epsilon) => ask("source/budget", { method: "PUT", json: { dataset, limit_epsilon } });

function budget({ dataset, spent_epsilon, limit_epsilon, releases_left, unit, releases, approval }) {
  const limit = textInput(`${limit_epsilon}`);
  const change = async () => {
    const set = await setLimit(dataset, numberIn(limit) ?? limit_epsilon);
    go("budgets", {}, `The limit of ${dataset} is now ${set.limit_epsilon}.`);
  };
  const toggle = async () => {
    await ask("source/budget", { method: "PUT", json: { dataset, approval: !approval } });
    go(
      "budgets",
      {},
      `The fits of ${dataset} are now ${approval ? "published at once" : "drafts until they are released"}.`,
    );
  };
  const rows = releases.map(({ name, version, epsilon, created_at }) => [
    version ? link(`${name}, version ${version}`, address("center", { name, version })) : `${name}: no center made`,
    when(created_at),
    `${epsilon ?? "Unprotected"}`,
  ]);
  return card(
    dataset,
    meter(limit_epsilon, spent_epsilon),
    facts([
      ["Spent", `${figure(spent_epsilon)} of ${limit_epsilon}`],
      ["Left", `Room for ${counted(releases_left, "fit")} at epsilon 1`],
      ["Protects", unit ? `Each ${unit}` : "Rows or people; its first fit settles which"],
    ]),
    rows.length > 0 && table(`Fits of ${dataset}`, [["Center", "When", "Epsilon"], ...rows.reverse()]),
    fold("Change the limit", fields(field("Limit", limit)), action("Set the limit", change)),
    action(approval ? "Publish its fits at once" : "Make its fits drafts, to be approved", toggle, "link"),
  );
}
