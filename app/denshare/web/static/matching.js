// Which of a table's columns stands for each of a center's or a model's. The service matches names; the user does the rest.

import { put, stack } from "./dom.js";
import { Mistake, field, fields, fold, menu, offer } from "./fields.js";

const ALWAYS_SHOWN = 4;
const BY_PLACE = /^column\d+$/; // what the service calls a column that has no heading

// A laboratory's next file has the same headings, so a match that was made by hand is proposed on the other screens.
const lastChosen = new Map();

export class Matching {
  #menus = new Map();
  #byHand = new Map();
  #outline;
  #list = stack();
  element = fold("Which column is which", this.#list);

  constructor(tests, axes) {
    [this.tests, this.axes] = [tests, axes];
    for (const name of [...axes, ...tests]) {
      const select = menu();
      select.oninput = () => {
        this.#byHand.set(name, select.value);
        lastChosen.set(name, BY_PLACE.test(select.value) ? "" : select.value);
      };
      this.#menus.set(name, select);
    }
  }

  offer(outline) {
    this.#outline = outline;
    const matched = Object.values(outline.matches);
    const labelled = [...this.#menus].map(([name, select]) => {
      const isAxis = this.axes.includes(name);
      const headings = isAxis ? outline.names : this.#candidates;
      const byHand = this.#byHand.get(name);
      const holds = byHand === "" || headings.includes(byHand);
      const recalled = headings.find((heading) => heading === lastChosen.get(name) && !matched.includes(heading)) ?? "";
      offer(select, headings, isAxis ? "Choose" : "Not measured", holds ? byHand : this.#matchOf(name) || recalled);
      const label = field(`Your column for ${name}`, select);
      const isSettled = !holds && this.#matchOf(name) && this.#menus.size > ALWAYS_SHOWN;
      label.className = isSettled ? "settled" : "wanted";
      return label;
    });
    put(this.#list, fields(labelled));
  }

  get measured() {
    return this.tests.filter((name) => this.#menus.get(name).value);
  }

  /** The table's columns, or a long table's tests, that nothing stands for. */
  get leftOut() {
    const used = [...this.#menus.values()].map(({ value }) => value);
    return this.#candidates.filter((heading) => !used.includes(heading));
  }

  /** As the option `columns` takes them. */
  get entries() {
    const lacking = this.axes.find((name) => !this.#menus.get(name).value);
    if (lacking) throw new Mistake(`Choose which of your columns holds ${lacking}.`, this.#menus.get(lacking));
    const { rows, header_row, names } = this.#outline;
    if (rows === 1 && !header_row && names.length > this.#menus.size)
      throw new Mistake(`These ${names.length} values are on one line. Put each person’s on a line of its own.`);
    if (!this.measured.length && !header_row) {
      const advice = "There is no header. Choose which column is which, or set “Decimal mark” if a comma is one.";
      throw Object.assign(new Mistake(advice), { notices: [{ field: "decimal", parts: [] }] });
    }
    if (!this.measured.length) throw new Mistake("No heading names one of the tests. Choose which column is which.");
    return [...this.axes, ...this.measured].map((name) => {
      const heading = this.#menus.get(name).value;
      return !this.#isBare && heading === this.#matchOf(name) ? name : `${name}=${heading}`;
    });
  }

  get #isBare() {
    return this.#outline.names.length === 1 && !this.#outline.header_row;
  }

  get #candidates() {
    return this.#outline.tests?.map(({ name }) => name) ?? this.#outline.names;
  }

  #matchOf(name) {
    return Object.hasOwn(this.#outline.matches, name) ? this.#outline.matches[name] : "";
  }
}
