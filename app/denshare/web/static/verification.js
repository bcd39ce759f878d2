// Verification of a model's limits, or of any others, with new results.

import { ask } from "./api.js";
import { actions, card, hint, html, link, put, stack, table, warning } from "./dom.js";
import { EXAMPLE_ROWS } from "./examples.js";
import { Mistake, field, fields, textInput } from "./fields.js";
import { when } from "./format.js";
import { OtherLimits } from "./other-limits.js";
import { newRowsForm } from "./scoring.js";
import { showStanding, verdict } from "./standing.js";
import { action, load } from "./step.js";
import { sentence } from "./wording.js";

const RULE =
  "For each line, give 40 or more routine results, such as those of a later month, or 20 of healthy people. None may " +
  "be one that the model was adapted to. Each verification is stored, and is part of the report.";

export function verification(model, which, { merged, tabAddress }) {
  const [standing, history] = [stack(), stack()];
  const limits = new OtherLimits(model, "Test other limits, such as a package insert’s");
  const onward = (lines) =>
    lines.some((line) => line.status === "accepted") &&
    actions(link("Next: approve them", tabAddress("approve"), "button"));
  const showHistory = () => {
    showStanding(standing, { ...which, merged }, limits, onward);
    load(history, async (signal) => {
      const verifications = [];
      for (let after = 0; after !== null;) {
        const page = await ask("target/verifications", { query: { ...which, after }, signal });
        verifications.push(...page.verifications);
        after = page.next;
      }
      const entries = verifications.reverse().map((found) => earlier(found, showHistory));
      put(history, entries.length > 0 && card("Stored verifications", entries));
    });
  };
  const verify = async ({ file, query }) => {
    const asked = { ...query, ...which, limits: limits.typed, merged };
    const found = await ask("target/verify", { file, query: asked }).finally(showHistory);
    return card(
      "This round",
      html("p", {}, found.headline),
      html("p", {}, found.standing),
      onward(found.results),
      findings(found),
    );
  };
  const { controls, outcome } = newRowsForm(
    model,
    { examples: EXAMPLE_ROWS.verify },
    "Verify and store",
    verify,
    limits.element,
  );
  showHistory();
  return [standing, card("Verify the intervals", hint(RULE), controls), outcome, history];
}

function earlier(found, onVoid) {
  const reason = textInput();
  const withdraw = async () => {
    if (!reason.value.trim()) throw new Mistake("Say why this round should not count.", reason);
    await ask("target/void", { json: { id: found.id, reason: reason.value.trim() } });
    onVoid();
  };
  return html(
    "details",
    { class: "stack" },
    html(
      "summary",
      {},
      `${when(found.created_at)} · ${found.voided ? `Voided: ${found.voided.reason}` : found.headline}`,
    ),
    findings(found),
    !found.voided && [fields(field("Reason to void it", reason)), action("Void this round", withdraw, "danger")],
  );
}

const LATER = ["repeat", "too_few_rows", "accepted", "fits"];
const doubtsFirst = (lines) =>
  lines.toSorted((one, other) => LATER.indexOf(one.verdict) - LATER.indexOf(other.verdict));

function findings({ results, fits, notices }) {
  const outcome = (each) => verdict(each.verdict, each.outcome);
  const counts = doubtsFirst(results.filter(({ rows }) => rows)).map((each) => [
    each.unit ? `${each.column} (${each.unit})` : each.column,
    each.label,
    each.interval,
    each.routine
      ? `${each.estimated?.map((end) => Number(end.toPrecision(4))).join(" to ") ?? "None"}, in ${each.rows} results`
      : `${each.outside} of ${each.rows}${each.round > 1 ? ", in a second round" : ""}`,
    outcome(each),
  ]);
  const shapes = doubtsFirst(fits).map((each) => [each.column, `${each.rows}`, outcome(each)]);
  const [title, found] = results[0]?.routine
    ? ["The healthy part of the results", "Healthy part"]
    : ["Results outside the limits", "Outside"];
  return [
    notices.map((notice) => warning(sentence(notice))),
    counts.length > 0 && table(title, [["Test", "Group", "Interval", found, "Outcome"], ...counts], "stacked"),
    shapes.length > 0 && [
      hint("Counting cannot show that an interval is too wide, so each test’s position and spread are checked too."),
      table("Position and spread", [["Test", "Rows", "Outcome"], ...shapes], "stacked"),
    ],
  ];
}
