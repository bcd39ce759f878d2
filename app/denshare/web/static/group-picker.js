// A panel's groups. They are typed, never read from the rows, since they are published.

import { button, html, stack } from "./dom.js";
import { Mistake, field, menu, numbersIn, offer, textInput, textsIn } from "./fields.js";
import { Rows } from "./rows.js";

const KINDS = {
  categories: {
    text: "Categories",
    example: "such as F, M",
    read: (input) => textsIn(input, /[;,]/).map((each) => `'${each}'`),
  },
  smooth: { text: "A smooth curve", example: "from and to, such as 0, 18", read: curveIn },
  bands: { text: "Bands", example: "edges, such as 18, 50, 80", read: numbersIn },
};

function curveIn(input) {
  const ends = numbersIn(input, /\s*(?:\.\.|\bto\b|–|(?<=\d)\s*-(?=\s*\d))\s*/);
  if (ends.length !== 2) throw new Mistake("Type where the curve starts and ends, such as 0, 18.", input);
  return [ends.join("..")];
}

export class GroupPicker {
  #axes = new Rows("Add groups", () => this.add());
  #outline = { names: [], columns: [], roles: {} };
  #usual = html(
    "p",
    { hidden: true },
    button("Group by sex and age", () => this.#addUsual()),
  );
  element = stack(this.#usual, this.#axes.element);

  constructor() {
    this.element.addEventListener("input", () => this.#showUsual());
  }

  offer(outline) {
    this.#outline = outline;
    for (const { column } of this.#axes.all) offer(column, outline.names, "Choose");
    this.#showUsual();
  }

  add(heading = "", kindName = "categories", levels = "") {
    const column = offer(menu(), this.#outline.names, "Choose", heading);
    const kind = Object.assign(menu(Object.entries(KINDS).map(([name, { text }]) => [name, text])), {
      value: kindName,
    });
    const values = textInput(KINDS[kindName].example, { value: levels });
    kind.onchange = () => (values.placeholder = KINDS[kind.value].example);
    column.onchange = () => {
      const isNumeric = this.#outline.columns.find(({ name }) => name === column.value)?.numeric;
      kind.value = !isNumeric ? "categories" : column.value === this.#outline.roles.age ? "smooth" : "bands";
      kind.onchange();
    };
    this.#axes.add({ column, kind, values }, field("Group by", column), field("In", kind), field("Groups", values));
    return column;
  }

  clear() {
    this.#axes.clear();
  }

  get headings() {
    return this.#axes.all.map(({ column }) => column.value);
  }

  get by() {
    return this.#axes.all.map(({ column, kind, values }) => {
      if (!column.value) throw new Mistake("Choose the column that tells the groups apart.", column);
      if (!values.value.trim()) throw new Mistake(`Type the groups of ${column.value}: ${values.placeholder}.`, values);
      return `${column.value}=${KINDS[kind.value].read(values).join(",")}`;
    });
  }

  #showUsual() {
    const { sex, age } = this.#outline.roles;
    this.#usual.hidden = !sex || !age || this.headings.length > 0;
  }

  #addUsual() {
    this.add(this.#outline.roles.sex, "categories", "F, M");
    this.add(this.#outline.roles.age, "smooth");
    this.#axes.all.at(-1).values.focus();
  }
}
