// Verification of a model's limits, or of any others, with new results.

import { ask } from "./api.js";
import { card, hint, html, put, stack, table, warning } from "./dom.js";
import { Mistake, checkbox, field, fields, textInput, tick } from "./fields.js";
import { when } from "./format.js";
import { OtherLimits, hasBands } from "./other-limits.js";
import { newRowsForm } from "./scoring.js";
import { action, load } from "./step.js";
import { sentence } from "./wording.js";

const RULE =
  "For each group, give 40 or more new routine results, or 20 of healthy people, and none that the model was adapted " +
  "to. Of 20 healthy people, at most 2 may lie outside the limits; with 3 or 4, verify again with 20 others. " +
  "Each verification is stored, and is part of the report.";

export function verification(model, which) {
  const [standing, history, merged] = [stack(), stack(), checkbox()];
  const limits = new OtherLimits(model, "Test other limits, such as a package insert’s");
  const showHistory = () =>
    load(history, async (signal) => {
      put(standing, standingOf(await ask("target/table", { query: { ...which, merged: merged.checked || null }, signal })));
      const verifications = [];
      for (let after = 0; after !== null; ) {
        const page = await ask("target/verifications", { query: { ...which, after }, signal });
        verifications.push(...page.verifications);
        after = page.next;
      }
      const entries = verifications.reverse().map((found) => earlier(found, showHistory));
      put(history, entries.length > 0 && card("Stored verifications", entries));
    });
  const verify = async ({ file, query }) => {
    const asked = { ...query, ...which, limits: limits.typed, merged: merged.checked || null };
    const found = await ask("target/verify", { file, query: asked });
    showHistory();
    return card(found.headline, findings(found));
  };
  const { controls, outcome } = newRowsForm(
    model,
    { example: "verification.csv", areOfPeople: true },
    "Verify and store",
    verify,
    hasBands(model) && tick("Verify the fewest lines that will do", merged),
    limits.element,
  );
  showHistory();
  return [standing, card("Verify the intervals", hint(RULE), controls), outcome, history];
}

function standingOf({ standing, lines }) {
  const open = lines.filter(({ status }) => ["repeat", "rejected"].includes(status));
  const row = ({ column, group, status, note }) => [column, group, html("span", { "data-verdict": status }, status), note];
  return card(
    "Where the intervals stand",
    html("p", {}, standing),
    open.length > 0 && table("Intervals that are not accepted", [["Test", "Group", "Status", "Next"], ...open.map(row)]),
  );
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
    html("summary", {}, `${when(found.created_at)} · ${found.voided ? `Voided: ${found.voided.reason}` : found.headline}`),
    findings(found),
    !found.voided && [fields(field("Reason to void it", reason)), action("Void this round", withdraw, "danger")],
  );
}

const doubtsFirst = (lines, good) => lines.toSorted((one, other) => (one.verdict === good) - (other.verdict === good));

function findings({ results, fits, notices }) {
  const outcome = ({ verdict, outcome }) => html("span", { "data-verdict": verdict }, outcome);
  const counts = doubtsFirst(results.filter(({ rows }) => rows), "accepted").map((each) => [
    each.unit ? `${each.column} (${each.unit})` : each.column,
    each.label,
    each.interval,
    each.routine
      ? `${each.estimated?.map((end) => Number(end.toPrecision(4))).join(" to ") ?? "None"}, in ${each.rows} results`
      : `${each.outside} of ${each.rows}${each.round > 1 ? ", in a second round" : ""}`,
    outcome(each),
  ]);
  const shapes = doubtsFirst(fits, "fits").map((each) => [each.column, `${each.rows}`, outcome(each)]);
  const [title, found] = results[0].routine
    ? ["The healthy part of the results", "Healthy part"]
    : ["Results outside the limits", "Outside"];
  return [
    notices.map((notice) => warning(sentence(notice))),
    counts.length > 0 && table(title, [["Test", "Group", "Interval", found, "Outcome"], ...counts]),
    shapes.length > 0 && [
      hint("Counting cannot show that an interval is too wide, so each test’s position and spread are checked too."),
      table("Position and spread", [["Test", "Rows", "Outcome"], ...shapes]),
    ],
  ];
}
