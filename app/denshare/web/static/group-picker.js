// A panel's groups. They are typed, never read from the rows, since they are published.

import { button, html, put, stack } from "./dom.js";
import { Mistake, field, fields, menu, numbersIn, offer, textInput, textsIn } from "./fields.js";

const KINDS = {
  categories: {
    text: "Categories",
    example: "such as F, M",
    read: (input) => textsIn(input, /[;,]/).map((each) => `'${each}'`),
  },
  bands: { text: "Bands", example: "edges, such as 18, 50, 80", read: numbersIn },
  smooth: { text: "A smooth curve", example: "ends, such as 0, 18", read: (input) => [numbersIn(input).join("..")] },
};

export class GroupPicker {
  #list = stack();
  #axes = [];
  #outline = { names: [], columns: [] };
  element = stack(
    this.#list,
    html(
      "p",
      {},
      button("Add groups, such as by sex or age", () => this.add().focus(), "link"),
    ),
  );

  offer(outline) {
    this.#outline = outline;
    for (const { column } of this.#axes) offer(column, outline.names, "Choose");
  }

  add(heading = "", kindName = "categories", levels = "") {
    const column = offer(menu(), this.#outline.names, "Choose", heading);
    const kind = Object.assign(menu(Object.entries(KINDS).map(([name, { text }]) => [name, text])), {
      value: kindName,
    });
    const values = textInput(KINDS[kindName].example, { value: levels });
    const axis = { column, kind, values };
    kind.onchange = () => (values.placeholder = KINDS[kind.value].example);
    column.onchange = () => {
      kind.value = this.#outline.columns.find(({ name }) => name === column.value)?.numeric ? "bands" : "categories";
      kind.onchange();
    };
    const remove = button("Remove", () => this.#set(this.#axes.filter((each) => each !== axis)));
    axis.element = fields(field("Group by", column), field("In", kind), field("Groups", values), remove);
    this.#set([...this.#axes, axis]);
    return column;
  }

  clear() {
    this.#set([]);
  }

  get headings() {
    return this.#axes.map(({ column }) => column.value);
  }

  get by() {
    return this.#axes.map(({ column, kind, values }) => {
      const levels = KINDS[kind.value].read(values);
      if (!column.value) throw new Mistake("Choose the column that tells the groups apart.", column);
      if (!levels.join("")) throw new Mistake(`Type the groups of ${column.value}.`, values);
      return `${column.value}=${levels.join(",")}`;
    });
  }

  #set(axes) {
    this.#axes = axes;
    put(
      this.#list,
      axes.map(({ element }) => element),
    );
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
