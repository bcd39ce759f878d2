// The source's choice of columns, each with its optional bounds, recording step and unit.

import { field, html, numberInput } from "./dom.js";

export class ColumnPicker {
  #element;
  #rows = [];

  constructor(element) {
    this.#element = element;
  }

  offer({ columns, numeric }, ticked) {
    const isAlone = (bare) => columns.filter(({ bare_name }) => bare_name === bare).length === 1;
    this.#rows = columns.map(({ name, bare_name, unit }) => ({
      name,
      entry: name !== bare_name && isAlone(bare_name) ? `${bare_name}=${name}` : name,
      box: html("input", { type: "checkbox", ...(ticked.includes(name) && { checked: "" }) }),
      low: numberInput(),
      high: numberInput(),
      step: numberInput(),
      unit: html("input", { maxlength: 200, value: unit ?? "" }),
    }));
    const likely = this.#rows.filter(({ name }) => numeric.includes(name));
    const others = this.#rows.filter((row) => !likely.includes(row));
    const summary = html("summary", {}, "Columns that look like text or ids");
    this.#element.replaceChildren(
      ...likely.map(shown),
      others.length ? html("details", {}, summary, others.map(shown)) : "",
    );
  }

  get chosen() {
    return this.#rows
      .filter(({ box }) => box.checked)
      .map(({ entry, low, high, step, unit }) => ({
        entry,
        bounds: [low.value, high.value],
        step: step.value,
        unit: unit.value,
      }));
  }
}

function shown({ name, box, low, high, step, unit }) {
  const fields = [field("Lowest", low), field("Highest", high), field("Step", step), field("Unit", unit)];
  return html(
    "div",
    { class: "column" },
    html("label", {}, box, name),
    html("div", { class: "fields", role: "group", "aria-label": name }, fields),
  );
}
