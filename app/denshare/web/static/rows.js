// Rows of fields that the user adds and removes.

import { button, html, stack } from "./dom.js";
import { fields } from "./fields.js";

export class Rows {
  #held = new Set();
  #list = stack();
  #adder;

  /** The link `text` calls `addBlank()`, which adds a row and returns the control to start at. */
  constructor(text, addBlank) {
    this.#adder = button(text, () => addBlank().focus(), "link");
    this.element = stack(this.#list, html("p", {}, this.#adder));
  }

  get all() {
    return [...this.#held];
  }

  /** `row` is whatever its owner wants back from `all`. */
  add(row, ...labelled) {
    const remove = () => {
      this.#held.delete(row);
      element.remove();
      this.#changed();
      this.#adder.focus();
    };
    const element = fields(labelled, button("Remove", remove));
    this.#held.add(row);
    this.#list.append(element);
    this.#changed();
  }

  clear() {
    this.#held.clear();
    this.#list.replaceChildren();
    this.#changed();
  }

  #changed() {
    this.#list.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
