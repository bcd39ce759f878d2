// The center to adapt: one of the service's own, one at a configured source, or a file.

import { ask, stored } from "./api.js";
import { facts, html, put, stack } from "./dom.js";
import { field, fields, fileChooser, menu, textInput } from "./fields.js";
import { serves } from "./routes.js";
import { load } from "./step.js";
import { NOT_A_CENTER } from "./wording.js";

export class CenterPicker {
  /** The center's preview with `choice`, the fields that name it in a request. Null until one is picked. */
  picked = null;
  origin = menu();
  #remoteName = textInput("default");
  #file = fileChooser();
  #remote = fields(field("Its name at the source", this.#remoteName), html("button", {}, "Fetch"));
  #drop = html("label", { class: "drop" }, html("span", {}, "The center’s file"), this.#file);
  #told = stack();
  #origins = [{}];
  #onChange;
  element = html("form", { class: "stack" }, field("From", this.origin), this.#remote, this.#drop, this.#told);

  constructor(onChange) {
    this.#onChange = onChange;
    this.origin.onchange = this.#file.onchange = () => this.#pick((signal) => this.#choice(signal));
    this.#remoteName.oninput = () => this.#pick(() => null);
    this.element.onsubmit = (event) => {
      event.preventDefault();
      this.#pick(() => ({ source: this.#selected.source, source_name: this.#remoteName.value.trim() || null }));
    };
  }

  /** Lists the origins anew, and picks the own center of that `name` and `version`, or else what was picked before. */
  refresh({ name, version }) {
    const before = this.origin.value;
    this.#remote.hidden = this.#drop.hidden = true;
    this.#pick(async (signal) => {
      const [{ sources }, own] = await Promise.all([ask("target/sources", { signal }), ownCenters(signal)]);
      // A service with configured sources reads a bare name as theirs, so its own centers go inline.
      const local = (center) => ({
        text: center.name,
        own: { name: center.name, version: center.name === name && version ? Number(version) : center.version },
        inline: sources.length > 0,
      });
      const origins = [...own.map(local), ...sources.map((source) => ({ text: `The source ${source}`, source }))];
      const unchosen = own.length ? [{ text: "Choose" }] : [];
      this.#origins = [...unchosen, ...origins, { text: "A file", isFile: true }];
      put(
        this.origin,
        this.#origins.map(({ text }) => new Option(text, text)),
      );
      this.origin.selectedIndex = Math.max(
        0,
        this.#origins.findIndex(({ text }) => text === (name ?? before)),
      );
      return this.#choice(signal);
    });
  }

  get #selected() {
    return this.#origins[this.origin.selectedIndex];
  }

  async #choice(signal) {
    const { own, inline, source, isFile } = this.#selected;
    [this.#remote.hidden, this.#drop.hidden] = [!source, !isFile];
    if (own && inline) return { center: await ask("source/center", { query: own, signal }) };
    if (own) return { source_name: own.name, source_version: own.version };
    return isFile && this.#file.files[0] ? { center: await parsed(this.#file.files[0]) } : null;
  }

  #pick(choose) {
    this.#set(null);
    load(this.#told, async (signal) => {
      const choice = await choose(signal);
      if (!choice) return;
      const preview = await ask("target/preview", { json: choice, signal });
      // Pinned, so that a newer version at the source cannot slip in between the preview and the adaptation.
      this.#set({ ...preview, choice: choice.center ? choice : { ...choice, source_version: preview.version } });
    });
  }

  #set(picked) {
    this.picked = picked;
    put(this.#told, picked && facts([["Center", `${picked.name}, version ${picked.version}`], ...picked.facts]));
    this.#onChange();
  }
}

/** A key that may adapt need not be one that may list them. */
async function ownCenters(signal) {
  try {
    return serves("source") ? await stored("source", signal) : [];
  } catch (error) {
    if (error.status === 403) return [];
    throw error;
  }
}

async function parsed(file) {
  try {
    return JSON.parse(await file.text()) ?? {};
  } catch {
    throw new Error(NOT_A_CENTER);
  }
}
