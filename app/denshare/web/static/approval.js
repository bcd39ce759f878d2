// Approving a model's table, its history, and the files for the laboratory's information system.

import { ask, download } from "./api.js";
import { actions, card, hint, html, put, stack, status, table } from "./dom.js";
import { Mistake, checkbox, field, fields, fold, textInput, tick } from "./fields.js";
import { OtherLimits, hasBands } from "./other-limits.js";
import { action, load } from "./step.js";

const LEAD =
  "Approving freezes this version’s table, with who approved it and from when. A later version does not change it. " +
  "A line that is not accepted needs a reason.";
const FORMATS = [
  ["Download for Excel", "xlsx", "xlsx"],
  ["Download as CSV", "csv", "csv"],
  ["Download as FHIR", "fhir", "json"],
];

export function approval(model, which) {
  const [standing, history, outcome] = [stack(), stack(), stack()];
  const [by, reason, acceptedOnly, merged] = [textInput(), textInput(), checkbox(), checkbox()];
  const from = html("input", { type: "date", value: new Date().toLocaleDateString("sv") });
  const overrides = new OtherLimits(model, "Approve other limits for a line", { withReason: true });
  const showHistory = () =>
    load(history, async (signal) => {
      const found = await ask("target/approvals", { query: { name: model.name }, signal });
      put(history, found.in_force && exportOf(model, found), found.approvals.length > 0 && historyOf(found));
    });
  const approve = async () => {
    if (!by.value.trim()) throw new Mistake("Say who approves it.", by);
    if (!from.value) throw new Mistake("Give the first day on which it is in force.", from);
    const asked = { by: by.value.trim(), from: from.value, reason: reason.value.trim() || null };
    const json = { ...which, ...asked, accepted_only: acceptedOnly.checked, override: overrides.lines };
    json.merged = merged.checked || null;
    const entry = await ask("target/approve", { json });
    put(outcome, status(`Approved: ${entry.lines} lines, in force from ${entry.from}.`));
    showHistory();
  };
  load(standing, async (signal) =>
    put(standing, html("p", {}, (await ask("target/table", { query: which, signal })).standing)),
  );
  showHistory();
  return [
    card(
      "Approve the intervals",
      hint(LEAD),
      standing,
      fields(field("Approved by", by, "by"), field("In force from", from, "from"), field("Reason", reason, "reason")),
      tick("Leave out the lines that are not accepted", acceptedOnly, "accepted_only"),
      hasBands(model) && tick("Approve the fewest lines that will do", merged),
      overrides.element,
      action("Approve", approve, "primary"),
      outcome,
    ),
    history,
  ];
}

function exportOf(model, { approvals, in_force }) {
  const entry = approvals.find(({ number }) => number === in_force);
  const inputs = model.columns.map((column) => ({ column, code: textInput(), loinc: textInput() }));
  const typed = (kind) => inputs.filter((own) => own[kind].value.trim()).map((own) => `${own.column}=${own[kind].value.trim()}`);
  const saver = ([text, format, ending]) =>
    action(text, () =>
      download(`${model.name}.v${entry.version}.approved-${entry.from}.${ending}`, "intervals", {
        query: { name: model.name, approved: true, format, code: typed("code"), loinc: typed("loinc") },
      }),
    );
  return card(
    "For your information system",
    html("p", {}, `Version ${entry.version} is in force from ${entry.from}, as approved by ${entry.by}.`),
    fold(
      "Your own codes, and LOINC",
      inputs.map(({ column, code, loinc }) => fields(field(`Code of ${column}`, code), field(`LOINC of ${column}`, loinc))),
    ),
    actions(FORMATS.map(saver)),
  );
}

function historyOf({ approvals, in_force }) {
  const changed = ({ column, label, before, after }) => [column, label, before ?? "none", after ?? "none"];
  const entry = ({ number, version, by, from, changes }) =>
    html(
      "details",
      { class: "stack" },
      html("summary", {}, `From ${from} · version ${version} · by ${by}${number === in_force ? " · in force" : ""}`),
      changes.length > 0
        ? table("What changed", [["Test", "Group", "Before", "After"], ...changes.map(changed)])
        : hint(number > 1 ? "No limit changed." : "This is the first table."),
    );
  return card("Approvals", approvals.toReversed().map(entry));
}
