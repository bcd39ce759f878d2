// The target's first step: one of the service's own centers, a configured source's, or a file.

import { ask, ownCenters } from "./api.js";
import { $, html } from "./dom.js";
import { inStep } from "./step.js";
import { centerInBrief } from "./wording.js";

const step = $("#center-step");
const origin = $("#origin");
const origins = new WeakMap();

export class CenterPicker {
  /** The center's summary with `choice`, the fields that name it in a request; null until one is picked. */
  picked = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    origin.onchange = () => this.#pick(fromMenu);
    $("#center-file").onchange = origin.onchange;
    $("#fetch-form").onsubmit = (event) => {
      event.preventDefault();
      this.#pick(async () => ({ source: selected().source, source_name: $("#remote-name").value }));
    };
  }

  /** Lists the origins anew, and picks the own center named `wanted`, or else the first on offer. */
  refresh(wanted) {
    this.#pick(async (signal) => {
      offer([], []);
      const { sources } = await ask("target/sources", { signal });
      offer(document.documentElement.dataset.role === "both" ? await ownCenters(signal) : [], sources, wanted);
      return fromMenu(signal);
    });
  }

  #pick(choose) {
    this.#set(null);
    inStep(step, async (signal) => {
      const choice = await choose(signal);
      if (!choice) return;
      const summary = await ask("target/preview", { json: choice, signal });
      // Pinned, so that a newer version at the source cannot slip in between the preview and the adaptation.
      this.#set({ ...summary, choice: choice.center ? choice : { ...choice, source_version: summary.version } });
    });
  }

  #set(picked) {
    this.picked = picked;
    $("#center-status").textContent = picked ? centerInBrief(picked) : "";
    this.#onChange();
  }
}

const selected = () => origins.get(origin.selectedOptions[0]);

async function fromMenu(signal) {
  const { own, source, inline } = selected();
  $("#fetch-form").hidden = !source;
  $("#center-drop").hidden = Boolean(own || source);
  if (own)
    return inline ? { center: await ask("source/center", { query: { name: own }, signal }) } : { source_name: own };
  const [file] = $("#center-file").files;
  return !source && file ? { center: await parsed(file) } : null;
}

function offer(own, sources, wanted) {
  const option = (text, meaning) => {
    const element = new Option(text, text, false, wanted !== undefined && meaning.own === wanted);
    origins.set(element, meaning);
    return element;
  };
  const group = (label, options) => (options.length ? html("optgroup", { label }, options) : "");
  // A service with configured sources reads a bare name as theirs, so its own centers go inline.
  const inline = sources.length > 0;
  origin.replaceChildren(
    group(
      "This service",
      own.map((name) => option(name, { own: name, inline })),
    ),
    group(
      "Configured sources",
      sources.map((source) => option(source, { source })),
    ),
    option("A file", {}),
  );
}

async function parsed(file) {
  try {
    return JSON.parse(await file.text()) ?? {};
  } catch {
    throw new Error("That file is not JSON. Choose the center that the source downloaded.");
  }
}
