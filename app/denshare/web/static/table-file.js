// A user's table, which only the service reads.

import { ask } from "./api.js";
import { $, field, html, numberInput } from "./dom.js";
import { counted } from "./format.js";
import { sentence } from "./wording.js";

/** Adds to `step` the choices that a file can leave in doubt. Returns a function that gives them as a query. */
export function offerReadingOptions(step, onChange) {
  const text = (placeholder = "") => html("input", { placeholder });
  const decimal = html("select", {});
  decimal.append(new Option("Automatic", ""), new Option("Point: 1.5", "."), new Option("Comma: 1,5", ","));
  const controls = [
    ["sheet", "Sheet", text()],
    ["decimal", "Decimal mark", decimal],
    ["header_row", "Header row", numberInput({ min: 0 })],
    ["rows", "Rows of records", text("3:22")],
    ["missing", "No result", text("haemolysed; -999"), ";"],
    ["where", "Only rows with", text("test=sodium; sex=F"), ";"],
  ];
  for (const [, , control] of controls) control.onchange = onChange;
  const fields = html("div", { class: "fields" }, controls.map(([, label, control]) => field(label, control)));
  $(":scope > .status", step).before(html("details", {}, html("summary", {}, "How to read it"), fields));
  const valueOf = ({ value }, separator) => (separator ? value.split(separator) : [value]).map((part) => part.trim());
  return () => Object.fromEntries(controls.map(([name, , control, by]) => [name, valueOf(control, by).filter(Boolean)]));
}

/** The `columns` with their `names`, those that look like measurements as `numeric`, and the reading `inWords`. */
export async function outline(file, query, signal) {
  const { columns, rows, header_row, notices } = await ask("tables/columns", { file, query, signal });
  const namesOf = (some) => some.map(({ name }) => name);
  const header = header_row ? `The header is row ${header_row}.` : "There is no header.";
  return {
    columns,
    size: counted(rows, "row"),
    hasHeader: Boolean(header_row),
    names: namesOf(columns),
    numeric: namesOf(columns.filter(({ numeric }) => numeric)),
    inWords: [header, ...notices.map(sentence)].join(" "),
  };
}
