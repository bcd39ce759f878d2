// A user's table, which only the service reads.

import { ask } from "./api.js";
import { $, field, html } from "./dom.js";

/** Adds to `step` the choices that a file can leave in doubt. Returns a function that gives them as a query. */
export function offerReadingOptions(step, onChange) {
  const [sheet, decimal] = [html("input", {}), html("select", {})];
  decimal.append(new Option("Automatic", ""), new Option("Point: 1.5", "."), new Option("Comma: 1,5", ","));
  sheet.onchange = decimal.onchange = onChange;
  const fields = html("div", { class: "fields" }, field("Sheet", sheet), field("Decimal mark", decimal));
  $(":scope > .status", step).before(html("details", {}, html("summary", {}, "Sheet and decimal mark"), fields));
  return () => ({ sheet: sheet.value || null, decimal: decimal.value || null });
}

/** The number of `rows`, the `names` of all columns, and those that look like measurements as `numeric`. */
export async function outline(file, query, signal) {
  const { columns, rows } = await ask("tables/columns", { file, query, signal });
  const namesOf = (some) => some.map(({ name }) => name);
  return { rows, names: namesOf(columns), numeric: namesOf(columns.filter(({ numeric }) => numeric)) };
}
