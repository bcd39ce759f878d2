// Approving a model's table, and the history of that.

import { ask } from "./api.js";
import { card, hint, html, put, stack, status, table } from "./dom.js";
import { exportOf } from "./export.js";
import { Mistake, checkbox, field, fields, fold, numberIn, textInput, tick } from "./fields.js";
import { counted } from "./format.js";
import { OtherLimits } from "./other-limits.js";
import { showStanding } from "./standing.js";
import { action, load } from "./step.js";

const LEAD =
  "Approving freezes this version’s table, with who approved it and from when, and gives the files for your " +
  "information system. A line that is not accepted needs a reason, and a rejected one needs other limits.";

export function approval(model, which, { merged }) {
  const [standing, history, outcome] = [stack(), stack(), stack()];
  const [by, reason, acceptedOnly] = [textInput(), textInput(), checkbox()];
  const from = html("input", { type: "date", value: new Date().toLocaleDateString("sv") });
  const overrides = new OtherLimits(model, "Approve other limits for a line", { withReason: true });
  const steps = model.columns.map((column) => [column, textInput()]);
  const showHistory = () => {
    showStanding(standing, { ...which, merged }, overrides);
    load(history, async (signal) => {
      const found = await ask("target/approvals", { query: { name: model.name }, signal });
      put(history, found.approvals.length > 0 && [exportOf(model, found), historyOf(found)]);
    });
  };
  const approve = async () => {
    put(outcome);
    if (!by.value.trim()) throw new Mistake("Say who approves it.", by);
    if (!from.value) throw new Mistake("Give the first day on which it is in force.", from);
    const asked = { by: by.value.trim(), from: from.value, reason: reason.value.trim() || null };
    const round = Object.fromEntries(steps.map(([column, input]) => [column, numberIn(input)]));
    const json = { ...which, ...asked, merged, round, accepted_only: acceptedOnly.checked, override: overrides.lines };
    const entry = await ask("target/approve", { json });
    put(outcome, status(`Approved: ${counted(entry.lines, "line")}, in force from ${entry.from}.`));
    showHistory();
  };
  showHistory();
  return [
    standing,
    card(
      "Approve the intervals",
      hint(LEAD),
      fields(field("Approved by", by, "by"), field("In force from", from, "from"), field("Reason", reason, "reason")),
      tick("Leave out the lines that are not accepted", acceptedOnly, "accepted_only"),
      fold("Round the limits", fields(steps.map(([column, input]) => field(`Step for ${column}`, input)))),
      overrides.element,
      action("Approve", approve, "primary"),
      outcome,
    ),
    history,
  ];
}

function historyOf({ approvals, in_force }) {
  const changed = ({ column, label, before, after }) => [column, label, before ?? "none", after ?? "none"];
  const entry = ({ number, version, by, from, changes }) =>
    html(
      "details",
      { class: "stack" },
      html("summary", {}, `From ${from} · version ${version} · by ${by}${number === in_force ? " · in force" : ""}`),
      changes.length > 0
        ? table("What changed", [["Test", "Group", "Before", "After"], ...changes.map(changed)], "stacked")
        : hint(number > 1 ? "No limit changed." : "This is the first table."),
    );
  return card("Approvals", approvals.toReversed().map(entry));
}
