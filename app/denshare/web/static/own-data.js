// A laboratory's own rows, matched to a center's or a model's columns, and shown as the service read them.

import { ask } from "./api.js";
import { ColumnSettings, perColumn, typed } from "./column-settings.js";
import { actions, hint, html, put, stack, table, warning } from "./dom.js";
import { Mistake, field, fields, fold, menu, recalling, textInput, textsIn } from "./fields.js";
import { counted } from "./format.js";
import { Matching } from "./matching.js";
import { personMenu } from "./role-menu.js";
import { action, load, pauseInTyping } from "./step.js";
import { TableInput } from "./table-input.js";
import { sentences } from "./wording.js";

export class OwnData {
  #table;
  #exclude = textInput("such as 7, 12");
  #densities = menu();
  #routine = menu([
    ["", "Not said"],
    ["true", "Routine results, which include ill people"],
    ["false", "Of healthy people"],
  ]);
  #person = personMenu();
  #controls = stack();
  #preview = stack();
  #examples;
  #isOfExample = false;
  #subject = null;
  /** Settings outlive a change of subject only if this stays the same. */
  #shape;
  #matching;
  #settings;
  #spellings;
  #purpose;
  #previewing;
  #read = null;

  /**
   * `purpose` has the `settings` to offer for each column, its `examples`, and `onChange()`. With `mayBePairs` the
   * rows may be points of a curve. They are to show how healthy people's results lie, unless they are `toFlag`.
   */
  constructor(purpose) {
    this.#purpose = purpose;
    this.#examples = actions(purpose.examples.map((own) => action(own.text, () => this.#useExample(own), "link")));
    const [asked, onRead] = [() => this.#asked, () => this.#offer()];
    this.#table = new TableInput({ mayPaste: true, examples: this.#examples, asked, onRead });
    this.element = html(
      "div",
      { class: "stack", oninput: () => this.#show() },
      this.#table.element,
      this.#controls,
      this.#preview,
    );
    // The example's answer says nothing of the user's own rows.
    this.#table.element.addEventListener("input", ({ target }) => {
      if (!this.#isOfExample || !target.matches("textarea, [type=file]")) return;
      [this.#routine.value, this.#isOfExample] = ["", false];
    });
  }

  #useExample({ file, conditions, routine = "" }) {
    [this.#routine.value, this.#isOfExample] = [routine, true];
    this.#person.reset();
    return this.#table.useExample(file, conditions);
  }

  /** `subject` has `columns`, a panel's `by`, and `isExample`. It is null while there is none. */
  setSubject(subject) {
    this.#subject = subject;
    this.#examples.hidden = !subject?.isExample;
    const shape = subject && JSON.stringify([subject.columns, subject.by, subject.metadata?.units]);
    if (shape && shape !== this.#shape) this.#makeControls(subject.columns, Object.entries(subject.by ?? {}));
    this.#shape = shape ?? this.#shape;
    this.#table.read();
  }

  #makeControls(tests, axes) {
    const withCategories = axes.filter(([, levels]) => typeof levels[0] === "string");
    this.#matching = new Matching(
      tests,
      axes.map(([name]) => name),
    );
    this.#settings = new Map(tests.map((name) => [name, new ColumnSettings(name, this.#purpose.settings)]));
    this.#spellings = withCategories.map(([name, levels]) => [
      name,
      recalling(JSON.stringify([name, levels]), textInput(`such as w:${levels[0]}`)),
    ]);
    this.#densities.value = "";
    put(
      this.#controls,
      field("Each row holds", this.#densities),
      fields(
        !this.#purpose.toFlag && field("The results are", this.#routine, "routine"),
        field("Person column", this.#person.select, "person"),
      ),
      this.#matching.element,
      fold(
        this.#purpose.settings.includes("step") ? "Other units, steps and bounds" : "Other units",
        hint("A factor takes the center’s or the model’s unit to yours. Units that differ only in size need none."),
        [...this.#settings.values()].map(({ element }) => element),
      ),
      fold(
        "Rows to leave out or to relabel",
        fields(
          field("Leave out rows", this.#exclude, "exclude"),
          this.#spellings.map(([name, input]) => field(`Other spellings of ${name}`, input, "labels")),
        ),
      ),
    );
  }

  /** The `file` with the `query` that reads it, each column's `settings`, the `person` column, and the rows as JSON `fields`. */
  async read() {
    await this.#table.reading;
    await this.#previewing;
    if (!this.#table.file) throw new Mistake("Choose a file, or paste your results.", this.#table.chooser);
    if (!this.#read) throw new Mistake("Your results cannot be read yet. The message above says why.");
    return this.#read;
  }

  get #asked() {
    return { target: true, known: this.#subject && [...this.#matching.axes, ...this.#matching.tests] };
  }

  #offer() {
    const { outline } = this.#table;
    this.#controls.hidden = !this.#subject || !this.#table.file;
    if (outline && this.#subject) {
      for (const settings of this.#settings.values()) settings.mend();
      this.#matching.offer(outline);
      this.#person.offer(outline);
      const mayBePairs = this.#purpose.mayBePairs && !this.#subject.by && outline.names.length > 1;
      const curves = (mayBePairs ? outline.names : []).map(
        (name) =>
          new Option(`A point of a curve, with its density in ${name}`, name, false, name === this.#densities.value),
      );
      put(this.#densities, new Option("Results", ""), curves).closest("label").hidden = !mayBePairs;
    }
    this.#show();
  }

  #show() {
    this.#read = null;
    this.#purpose.onChange();
    this.#previewing = load(put(this.#preview), async (signal) => {
      const { file, outline } = this.#table;
      if (!outline || !this.#subject) return;
      const settings = perColumn(this.#matching.measured.map((name) => [name, this.#settings.get(name)]));
      const read = { file, settings, query: this.#query(settings), person: this.#person.value || null };
      const taken = [read.query.y, read.person, ...this.#table.taken];
      const unused = this.#matching.leftOut.filter((heading) => !taken.includes(heading));
      put(this.#preview, unused.length > 0 && warning(`Not used: ${unused.join(", ")}.`));
      // An export's ill people and its ages in no group would each be refused, one after the other.
      if (this.#table.hasDates && !this.#purpose.toFlag && !this.#routine.value)
        throw new Mistake("Say under “The results are” whether they are routine results, or of healthy people.");
      await pauseInTyping();
      const { by, columns } = this.#subject;
      const query = { ...read.query, known: columns, by: by && JSON.stringify(by), to_flag: this.#purpose.toFlag };
      const { fields, shown, reading } = await ask("tables/matched", { file, query, signal });
      this.#read = { ...read, fields };
      const news = reading.notices.filter(({ code }) => !outline.notices.some((told) => told.code === code));
      this.#preview.append(
        hint(`Check the values as they were read: ${counted(reading.rows_used, "row")}. ${sentences(news)}`),
        table("The values as they were read", shown, "short"),
      );
    });
  }

  #query({ units, convert }) {
    const spelled = this.#spellings.flatMap(([name, input]) => textsIn(input, /[;,]/).map((pair) => `${name}=${pair}`));
    return {
      ...this.#table.query,
      columns: this.#matching.entries,
      y: this.#densities.value || null,
      routine: this.#routine.value || null,
      person: (!this.#purpose.toFlag && this.#person.value) || null,
      units: typed(units),
      convert: typed(convert),
      exclude: textsIn(this.#exclude, /[;,\s]/),
      labels: spelled,
    };
  }
}
