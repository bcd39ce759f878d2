// Which of a table's rows to use, such as those of some wards or months.

import { Mistake, field, menu, offer, textInput, textsIn } from "./fields.js";
import { Rows } from "./rows.js";

const SIGNS = [
  ["!=", "is not"],
  ["=", "is"],
  ["<", "is before, or under"],
  ["<=", "is up to"],
  [">=", "is from"],
  [">", "is after, or over"],
];

export class Conditions {
  #rows = new Rows("Use only some rows, such as by ward or date", () => this.add());
  #names = [];
  element = this.#rows.element;

  offer(names) {
    this.#names = names;
    for (const { column } of this.#rows.all) offer(column, names, "Choose");
  }

  add(heading = "", comparison = "!=", text = "") {
    const column = offer(menu(), this.#names, "Choose", heading);
    const sign = Object.assign(menu(SIGNS), { value: comparison });
    const value = textInput("such as ITU, ED or 2026-04-01", { value: text });
    this.#rows.add(
      { column, sign, value },
      field("Only rows where", column),
      field("Comparison", sign),
      field("Value", value),
    );
    return column;
  }

  clear() {
    this.#rows.clear();
  }

  get headings() {
    return this.#rows.all.map(({ column }) => column.value);
  }

  /** As the option `where` takes them. A comma may belong to a value, so a list also stands for its whole text. */
  get typed() {
    return this.#rows.all.flatMap(({ column, sign, value }) => {
      const text = value.value.trim();
      if (!column.value && !text) return [];
      if (!column.value) throw new Mistake(`Choose the column that is compared with ${text}.`, column);
      if (!text) throw new Mistake(`Type the value that ${column.value} is compared with.`, value);
      const parts = ["=", "!="].includes(sign.value) ? textsIn(value, /;|,\s/) : [];
      return [...new Set([...parts, text])].map((each) => `${column.value}${sign.value}${each}`);
    });
  }
}
