// Which of the target's columns stands for each of the center's, in what units, and which holds densities.

import { $, field, menu, numberInput } from "./dom.js";

const DENSITY_NAME = /^(y|density|pdf)$/i;

/** Its menus and factors stay as the user set them while only the data's values change. */
export class Matching {
  #wanted = [];
  #factors = [];
  #names;
  #matches;
  #density;

  setCenter({ columns }) {
    this.#wanted = columns;
    this.#names = null;
    this.#factors = columns.map(() => numberInput({ placeholder: "By the units" }));
    $("#factors").replaceChildren(...columns.map((column, at) => field(`Factor for ${column}`, this.#factors[at])));
  }

  setTable(table) {
    const { names } = table;
    if (JSON.stringify(names) === JSON.stringify(this.#names)) return;
    const { matches, density } = guess(this.#wanted, table);
    const preset = (none, value = "") => Object.assign(menu(names, none), { value });
    this.#names = names;
    this.#matches = matches.map((name) => preset("Not measured", name));
    this.#density = preset("None", density);
    $("#matching").replaceChildren(
      ...this.#wanted.map((column, at) => field(`Yours for ${column}`, this.#matches[at])),
      names.length > 1 ? field("Densities, for pairs", this.#density) : "",
    );
  }

  /** The table's `headings` to read, densities last, and the center's `columns` and `convert` factors for them. */
  read() {
    const used = (list) => list.filter((_, at) => this.#matches[at].value);
    const headings = [...this.#matches, this.#density].map(({ value }) => value).filter(Boolean);
    if (!used(this.#wanted).length) throw new Error("Choose which of your columns matches one of the center's.");
    const factors = this.#wanted.map((column, at) => [column, this.#factors[at].valueAsNumber]);
    return { headings, columns: used(this.#wanted), convert: Object.fromEntries(used(factors).filter(([, by]) => !isNaN(by))) };
  }
}

/** By name. Only a table with no header is matched in order: another test's column must not pass for this one. */
function guess(wanted, { columns, numeric, hasHeader }) {
  const key = (name) => name.toLowerCase().replaceAll("_", " ");
  const find = (column, part) => columns.find((own) => key(own[part]) === key(column))?.name;
  const named = wanted.map((column) => find(column, "name") ?? find(column, "bare_name"));
  const density = numeric.find((name) => numeric.length > 1 && DENSITY_NAME.test(name) && !named.includes(name));
  const rest = numeric.filter((name) => name !== density);
  return { matches: !hasHeader && rest.length === wanted.length ? rest : named, density };
}
