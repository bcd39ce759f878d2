// Limits that are typed for a test and a group, in place of the model's own.

import { put } from "./dom.js";
import { Mistake, field, menu, numberIn, offer, textInput } from "./fields.js";
import { Rows } from "./rows.js";

export class OtherLimits {
  /** The lines of the model's table, which are the groups to choose from. */
  table = [];
  #model;
  #withReason;
  #rows;

  constructor(model, text, { withReason = false } = {}) {
    this.#model = model;
    this.#withReason = withReason;
    this.#rows = new Rows(text, () => this.#add());
    this.element = this.#rows.element;
  }

  /** As a query has them. */
  get typed() {
    return this.#rows.all.map((row) => {
      const levels = Object.entries(levelsOf(row)).map((level) => level.flat().join(":"));
      return `${[row.test.value, ...levels].join(",")}=${endsOf(row).join(":")}`;
    });
  }

  /** As JSON has them, or null. */
  get lines() {
    const lines = this.#rows.all.map((row) => {
      if (!row.reason.value.trim()) throw new Mistake("Give the reason for these limits.", row.reason);
      const [lower, upper] = endsOf(row);
      return { column: row.test.value, group: levelsOf(row), lower, upper, reason: row.reason.value.trim() };
    });
    return lines.length > 0 ? lines : null;
  }

  #add() {
    const { columns, by } = this.#model;
    const [test, group] = [offer(menu(), columns, null, columns[0]), menu()];
    const row = { test, group, lower: textInput(), upper: textInput(), reason: textInput() };
    // Merged lines differ from test to test.
    test.oninput = () => {
      const before = group.value;
      const own = this.table.filter(({ column, given }) => column === test.value && given.length > 0);
      const options = own.map((line) => new Option(line.group, JSON.stringify(line.levels)));
      put(group, new Option("All", "{}"), options);
      if (options.some(({ value }) => value === before)) group.value = before;
    };
    test.oninput();
    this.#rows.add(
      row,
      field("Test", test),
      Object.keys(by ?? {}).length > 0 && field("Group", group),
      field("Lower limit", row.lower),
      field("Upper limit", row.upper),
      this.#withReason && field("Reason for these", row.reason),
    );
    return test;
  }
}

const levelsOf = ({ group }) => JSON.parse(group.value);

function endsOf({ lower, upper }) {
  const ends = [lower, upper].map(numberIn);
  if (ends.every((end) => end === null)) throw new Mistake("Give a lower limit, an upper one, or both.", lower);
  return ends;
}
