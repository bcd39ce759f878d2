// Limits that are typed for a test and a group, in place of the model's own.

import { button, html, stack } from "./dom.js";
import { Mistake, field, fields, menu, numberIn, offer, textInput } from "./fields.js";

/** A smooth age always has merged lines, and so nothing to choose. */
export const hasBands = ({ by, named_groups }) => named_groups.length > 1 && Object.values(by).every(Array.isArray);

export class OtherLimits {
  #model;
  #withReason;
  #adder;
  #rows = new Set();
  #list = stack();

  constructor(model, text, { withReason = false } = {}) {
    this.#model = model;
    this.#withReason = withReason;
    this.#adder = button(text, () => this.#add(), "link");
    this.element = [this.#list, html("p", {}, this.#adder)];
  }

  /** As a query has them. */
  get typed() {
    return [...this.#rows].map((row) => `${[row.test.value, row.group.value].filter(Boolean).join(",")}=${endsOf(row).join(":")}`);
  }

  /** As JSON has them, or null. */
  get lines() {
    const lines = [...this.#rows].map((row) => {
      if (!row.reason.value.trim()) throw new Mistake("Give the reason for these limits.", row.reason);
      const [lower, upper] = endsOf(row);
      const group = this.#model.named_groups[row.group.selectedIndex - 1]?.levels ?? {};
      return { column: row.test.value, group, lower, upper, reason: row.reason.value.trim() };
    });
    return lines.length > 0 ? lines : null;
  }

  #add() {
    const { columns, named_groups } = this.#model;
    const groups = named_groups.map(({ label, given }) => [given.join(","), label]);
    const row = {
      test: offer(menu(), columns, null, columns[0]),
      group: menu([["", "All"], ...groups]),
      lower: textInput(),
      upper: textInput(),
      reason: textInput(),
    };
    const remove = () => {
      this.#rows.delete(row);
      element.remove();
      this.#changed();
      this.#adder.focus();
    };
    const element = fields(
      field("Test", row.test),
      groups.length > 0 && field("Group", row.group),
      field("Lower limit", row.lower),
      field("Upper limit", row.upper),
      this.#withReason && field("Reason for these", row.reason),
      button("Remove", remove),
    );
    this.#rows.add(row);
    this.#list.append(element);
    this.#changed();
    row.test.focus();
  }

  #changed() {
    this.#list.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function endsOf({ lower, upper }) {
  const ends = [lower, upper].map(numberIn);
  if (ends.every((end) => end === null)) throw new Mistake("Give a lower limit, an upper one, or both.", lower);
  return ends;
}
