// An approved table as files for the laboratory's information system.

import { download } from "./api.js";
import { approvedName } from "./document.js";
import { actions, card, html } from "./dom.js";
import { field, fields, fold, menu, textInput } from "./fields.js";
import { action } from "./step.js";

const FORMATS = [
  ["Download for Excel", "xlsx", "xlsx"],
  ["Download as CSV", "csv", "csv"],
  ["Download as FHIR", "fhir", "json"],
];
const GENDERS = [["", "Not said"], ...["female", "male", "other", "unknown"].map((gender) => [gender, gender])];

/** A system is loaded ahead of the day, so the newest table is offered too while it is still to come. */
export function exportOf(model, { approvals, in_force }) {
  const entries = approvals.filter(({ number }, at) => number === in_force || at === approvals.length - 1).reverse();
  const stands = (entry) => (entry.number === in_force ? "is in force" : "will be in force");
  const said = (entry) => `Version ${entry.version} ${stands(entry)} from ${entry.from}, as approved by ${entry.by}.`;
  const chosen = menu(entries.map((entry) => [entry.number, said(entry)]));
  const inputs = model.columns.map((name) => ({ name, code: textInput(), loinc: textInput() }));
  const categories = Object.values(model.by ?? {}).filter((levels) => typeof levels[0] === "string");
  const genders = categories.flat().map((name) => ({ name, gender: menu(GENDERS) }));
  const typed = (controls, kind) =>
    controls.filter((own) => own[kind].value.trim()).map((own) => `${own.name}=${own[kind].value.trim()}`);
  const saver = ([text, format, ending]) =>
    action(text, () => {
      const entry = entries[chosen.selectedIndex];
      const which = { name: model.name, approved: true, on: entry.number === in_force ? null : entry.from };
      const codes = { code: typed(inputs, "code"), loinc: typed(inputs, "loinc"), gender: typed(genders, "gender") };
      return download(`${approvedName(entry)}.${ending}`, "intervals", { query: { ...which, ...codes, format } });
    });
  return card(
    "For your information system",
    entries.length > 1 ? field("Table", chosen) : html("p", {}, said(entries[0])),
    fold(
      "Your own codes, and LOINC",
      inputs.map(({ name, code, loinc }) => fields(field(`Code of ${name}`, code), field(`LOINC of ${name}`, loinc))),
      genders.length > 0 && fields(genders.map(({ name, gender }) => field(`In FHIR, ${name} is`, gender, "gender"))),
    ),
    actions(FORMATS.map(saver)),
  );
}
