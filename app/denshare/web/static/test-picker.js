// The source's choice of tests. What was ticked or typed for a test outlives a new reading, and a new file.

import { ColumnSettings, perColumn, typed } from "./column-settings.js";
import { actions, button, hint, html, put, stack } from "./dom.js";
import { Mistake, checkbox, fold, tick } from "./fields.js";

export class TestPicker {
  element = stack();
  #remembered = new Map();
  #offered = [];
  #ofChosen = stack();
  #settings = fold(
    "Units, bounds and steps",
    hint("They are optional, and are published. Take bounds from what is possible, not from the file."),
    this.#ofChosen,
  );

  offer(outline) {
    const candidates = outline ? (outline.tests ?? outline.columns) : [];
    const isAlone = (bare) => candidates.filter(({ bare_name }) => bare_name === bare).length === 1;
    this.#offered = candidates.map(({ name: heading, bare_name, unit, numeric }) => {
      const name = isAlone(bare_name) ? bare_name : heading;
      const { box, label, settings } = this.#rowFor(name);
      settings.inputs.unit.placeholder = unit ?? " ";
      return { name, heading, numeric, box, label, settings };
    });
    const [likely, others] = [true, false].map((wanted) => this.#offered.filter(({ numeric }) => numeric === wanted));
    // A test's name in a long table comes from the rows, so only its owner may choose to publish it.
    if (likely.length === 1 && !outline.tests && !this.count) likely[0].box.checked = true;
    const ticks = (rows) =>
      html(
        "div",
        { class: "ticks" },
        rows.map(({ label }) => label),
      );
    put(
      this.element,
      !outline && hint("The file’s columns will be listed here."),
      likely.length > 2 && actions(this.#ticker("Tick all", true), this.#ticker("Tick none", false)),
      likely.length > 0 && ticks(likely),
      others.length > 0 && fold("Columns that look like text or ids", ticks(others)),
      outline && this.#settings,
    );
  }

  tickAll(checked) {
    for (const { box, numeric } of this.#offered) box[box.disabled ? "wasChecked" : "checked"] = checked && numeric;
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** A column that makes the groups, or tells people apart, is no test. The others that are ticked get their settings. */
  setAside(headings) {
    for (const { heading, box } of this.#offered) {
      if (box.disabled === headings.includes(heading)) continue;
      box.disabled = !box.disabled;
      // A menu passes over columns on the way to its choice, and those get their ticks back.
      if (box.disabled) [box.wasChecked, box.checked] = [box.checked, false];
      else box.checked = box.wasChecked;
    }
    const shown = this.#chosen.map(({ settings }) => settings.element);
    const before = [...this.#ofChosen.children];
    // Putting them back would take the focus from whoever types in one.
    if (shown.length !== before.length || shown.some((row, at) => row !== before[at])) put(this.#ofChosen, shown);
  }

  get count() {
    return this.#chosen.length;
  }

  get query() {
    if (!this.count) throw new Mistake("Tick at least one test.", this.#offered[0]?.box);
    const { units, bounds, resolution } = perColumn(this.#chosen.map(({ name, settings }) => [name, settings]));
    return {
      columns: this.#chosen.map(({ name, heading }) => (name === heading ? name : `${name}=${heading}`)),
      units: typed(units),
      bounds: typed(bounds),
      resolution: typed(resolution),
    };
  }

  get #chosen() {
    return this.#offered.filter(({ box }) => box.checked);
  }

  #ticker(text, checked) {
    return button(text, () => this.tickAll(checked), "link");
  }

  #rowFor(name) {
    if (!this.#remembered.has(name)) {
      const box = checkbox();
      const settings = new ColumnSettings(name, ["unit", "low", "high", "step"]);
      this.#remembered.set(name, { box, label: tick(name, box), settings });
    }
    return this.#remembered.get(name);
  }
}
