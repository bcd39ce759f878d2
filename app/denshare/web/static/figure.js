// A chart with its column picker. It asks for each view once, and redraws to fit its width.

import { chart } from "./chart.js";
import { field, html, menu } from "./dom.js";
import { inStep } from "./step.js";

export class Figure {
  #element;
  #canvas = html("div", { class: "canvas" });
  #subject;
  #drawing;
  #width;

  constructor(element) {
    this.#element = element;
    new ResizeObserver(() => {
      if (this.#canvas.clientWidth !== this.#width) requestAnimationFrame(() => this.redraw());
    }).observe(element);
  }

  /**
   * `subject` has `columns` and `load(shown, signal)`. It may have `dataFor(shown)` and `intervalOf(column)`, and
   * `projects` if it can load more than two columns at once.
   */
  show(subject) {
    const { columns } = subject;
    const [across, up] = [menu(columns), menu(columns, "density")];
    const together = html("input", { type: "checkbox" });
    const drawings = new Map();
    const update = () =>
      inStep(this.#element, async (signal) => {
        if (up.value === across.value) up.value = "";
        across.disabled = up.disabled = together.checked;
        const shown = together.checked ? columns : [across.value, up.value].filter(Boolean);
        const key = JSON.stringify(shown);
        this.#drawing = null;
        if (!drawings.has(key)) drawings.set(key, await subject.load(shown, signal));
        this.#drawing = drawings.get(key);
        this.redraw();
      });
    up.value = columns[1] ?? "";
    across.onchange = up.onchange = together.onchange = update;
    const picker = html("div", { class: "picker" }, field("Across", across), field("Up", up));
    if (subject.projects && columns.length > 2)
      picker.append(html("label", { class: "together" }, together, "All columns at once"));
    picker.hidden = columns.length === 1;
    this.#subject = subject;
    this.#canvas.replaceChildren();
    this.#element.replaceChildren(picker, this.#canvas, html("div", { class: "error", role: "alert" }));
    return update();
  }

  redraw() {
    this.#width = this.#canvas.clientWidth;
    if (!this.#drawing || !this.#width) return;
    const { columns: shown, marks } = this.#drawing;
    const data = marks ? { points: marks } : (this.#subject.dataFor?.(shown) ?? { points: [] });
    const interval = shown.length === 1 ? this.#subject.intervalOf?.(shown[0]) : null;
    this.#canvas.replaceChildren(...chart(this.#width, this.#drawing, data, interval));
  }
}
