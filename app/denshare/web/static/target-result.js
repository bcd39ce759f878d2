// What an adaptation gave: the verdict, the curves, the intervals and a way to look up a value.

import { ask } from "./api.js";
import { $, field, html, numberInput, reveal, table } from "./dom.js";
import { Figure } from "./figure.js";
import { counted, toStep } from "./format.js";
import { inStep } from "./step.js";
import { readingInWords, sentence, unusualness } from "./wording.js";

const figure = new Figure($("#target-figure"));
const intervals = new Map();

/** `model` is the answer to `adaptation`, the body that was posted. */
export function showModel(model, adaptation, reading) {
  const stored = { name: model.name, version: model.version };
  [$("#verdict").textContent, $("#explanation").textContent] = [model.headline, model.explanation];
  $("#verdict").dataset.verdict = model.verdict;
  $("#warnings").replaceChildren(...model.notices.map((notice) => html("li", {}, sentence(notice))));
  $("#target-reading").textContent = readingInWords(reading);
  $("#differences").replaceChildren(differences(model));
  $("#stored-as").textContent =
    `Stored as ${model.name}, version ${model.version}. It holds your own data, so it is not private.`;
  offerLookup(stored, model.columns);
  reveal($("#target-result"), $("#target-empty"));

  $("#coverage").onchange = () => showIntervals(stored, model.columns);
  showIntervals(stored, model.columns);
  figure.show({
    columns: model.columns,
    projects: true,
    load: (column, signal) => ask("target/curves", { json: { ...stored, column, x: adaptation.x }, signal }),
    dataFor: (shown) =>
      dataFor(
        shown.map((column) => model.columns.indexOf(column)),
        adaptation,
      ),
    intervalOf: (column) => intervals.get(column),
  });
}

function dataFor(positions, { x, y }) {
  // A density over several columns has no place on the curve of one.
  if (y && positions.length === 1)
    return { pairs: true, points: x[0].length > 1 ? [] : x.map(([at], row) => [at, y[row]]) };
  const exact = x.filter((row) => row.every(Number.isFinite));
  return { pairs: Boolean(y), points: exact.map((row) => positions.map((position) => row[position])) };
}

function showIntervals(stored, columns) {
  intervals.clear();
  $("#intervals").replaceChildren();
  inStep($("#interval-card"), async (signal) => {
    const query = { ...stored, coverage: $("#coverage").value, confidence: 0.9 };
    const answers = await Promise.all(
      columns.map((column) => ask("interval", { query: { ...query, column }, signal })),
    );
    const rows = answers.map((answer, at) => {
      intervals.set(columns[at], answer);
      const step = answer.resolution ?? (answer.upper.estimate - answer.lower.estimate) / 100;
      const text = (value) => toStep(value, step);
      const cell = ({ estimate, low, high, censored, detection_limit: limit }) => [
        html("strong", {}, censored ? `${estimate < limit ? "<" : ">"}${limit}` : text(estimate)),
        " ",
        html("small", {}, `90% range ${text(low)} to ${text(high)}`),
      ];
      return [answer.units[0] ? `${columns[at]} (${answer.units[0]})` : columns[at], cell(answer.lower), cell(answer.upper)];
    });
    const doubts = answers.flatMap(({ notices }) => notices.filter(({ values }) => values.side));
    $("#intervals").replaceChildren(
      table(["Column", "Lower limit", "Upper limit"], rows),
      ...doubts.map((notice) => html("p", { class: "hint" }, sentence(notice))),
    );
    figure.redraw();
  });
}

function differences(model) {
  const rows = model.differences.map(({ column, source_median, target_median, source_spread, target_spread }) => {
    const text = (value) => toStep(value, Math.min(source_spread, target_spread) / 20);
    return [
      column,
      `${text(source_median)} → ${text(target_median)}`,
      `${text(source_spread)} → ${text(target_spread)}`,
    ];
  });
  return table(["Source → yours", "Median", "Spread"], rows);
}

function offerLookup(stored, columns) {
  const inputs = columns.map(() => numberInput());
  const answer = $("#lookup-answer");
  answer.replaceChildren();
  $("#lookup-fields").replaceChildren(
    ...columns.map((column, at) => field(column, inputs[at])),
    html("button", {}, "Look up"),
  );
  $("#lookup-form").onsubmit = (event) => {
    event.preventDefault();
    answer.replaceChildren();
    inStep($("#lookup-form"), async (signal) => {
      const column = columns.filter((_, at) => inputs[at].value !== "");
      if (!column.length) throw new Error("Enter a value to look up.");
      const x = [inputs.filter((input) => input.value !== "").map((input) => input.valueAsNumber)];
      const [heading, reason] = unusualness(await ask("score", { json: { ...stored, column, x }, signal }));
      answer.append(html("strong", {}, heading), ` ${reason}`);
    });
  };
}
