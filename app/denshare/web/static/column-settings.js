// What someone knows of one column: its unit, bounds and recording step, and at a target its factor.

import { html } from "./dom.js";
import { field, fields, numberIn, textInput } from "./fields.js";

const KINDS = {
  unit: ["Unit", "units"],
  factor: ["Factor", "convert"],
  low: ["Lowest", "bounds"],
  high: ["Highest", "bounds"],
  step: ["Step", "resolution"],
};

export class ColumnSettings {
  inputs = {};

  constructor(name, kinds) {
    const fault = html("small", { class: "fault" });
    const labelled = kinds.map((kind) => {
      const [text, term] = KINDS[kind];
      const input = (this.inputs[kind] = textInput(" ", { "aria-label": `${text} for ${name}` }));
      const label = field(text, input, term);
      label.dataset.column = name;
      label.addEventListener("refused", ({ detail: { values } }) => {
        input.ariaInvalid = true;
        fault.textContent = values.theirs && values.yours ? `From ${values.theirs} to ${values.yours}` : "";
      });
      return label;
    });
    const oninput = () => this.mend();
    this.element = html("div", { class: "column", oninput }, html("div", {}, name, fault), fields(labelled));
  }

  /** Takes away the marks of a refusal. */
  mend() {
    for (const input of Object.values(this.inputs)) input.ariaInvalid = null;
  }

  read() {
    const { unit, factor, low, high, step } = this.inputs;
    const number = (input) => (input ? numberIn(input) : null);
    const bounds = [number(low), number(high)];
    return {
      units: unit.value.trim() || null,
      convert: number(factor),
      bounds: bounds.some((end) => end !== null) ? bounds : null,
      resolution: number(step),
    };
  }
}

/** From `[name, settings]` pairs: each of the service's options as a mapping from names, or null if none has it. */
export function perColumn(pairs) {
  const read = pairs.map(([name, settings]) => [name, settings.read()]);
  const mapping = (option) => {
    const given = read.filter(([, own]) => own[option] !== null).map(([name, own]) => [name, own[option]]);
    return [option, given.length ? Object.fromEntries(given) : null];
  };
  return Object.fromEntries(["units", "convert", "bounds", "resolution"].map(mapping));
}

/** One of those mappings as a query spells it. */
export const typed = (mapping) =>
  mapping && Object.entries(mapping).map(([name, value]) => `${name}=${[value].flat().join(":")}`);
