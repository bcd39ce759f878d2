// A user's table and how to read it. Only the service reads it.

import { ask } from "./api.js";
import { Conditions } from "./conditions.js";
import { hint, html, put, stack, status } from "./dom.js";
import { exampleFile } from "./examples.js";
import { field, fields, fileChooser, fold, menu, recalling, textInput, textsIn } from "./fields.js";
import { counted } from "./format.js";
import { RoleMenu } from "./role-menu.js";
import { load, pauseInTyping } from "./step.js";
import { sentences } from "./wording.js";

const LONG = { name: "Test column", value: "Result column", id: "Sample column", unit: "Unit column" };
const DATES = { born: "Date of birth", on: "Date of the sample" };

export class TableInput {
  file = null;
  /** The service's account of the file, with its `names`. Null while there is none. */
  outline = null;
  /** Settles when the newest reading has ended. */
  reading;
  chooser = fileChooser();
  #pasted = html("textarea", { rows: 2, spellcheck: "false", wrap: "off" });
  #layout = {
    decimal: menu([
      ["", "Automatic"],
      [".", "Point: 1.5"],
      [",", "Comma: 1,5"],
    ]),
    date_order: menu([
      ["", "Not said"],
      ["dmy", "Day first: 31/12/2026"],
      ["mdy", "Month first: 12/31/2026"],
    ]),
    sheet: textInput(),
    encoding: textInput("such as cp1252"),
    header_row: textInput(),
    rows: textInput("such as 3:22"),
  };
  #missing = recalling("missing", textInput("such as haemolysed; -999"));
  #conditions = new Conditions();
  #roles = Object.fromEntries(Object.keys({ ...LONG, ...DATES }).map((role) => [role, new RoleMenu(role)]));
  #told = stack();
  #isOfExample = false;
  #settings;
  #asked;
  #onRead;

  /**
   * `asked()` gives more of the query for the outline, and `onRead()` is called whenever the outline changes.
   * `examples` stand under the file.
   */
  constructor({ mayPaste, examples, asked = () => ({}), onRead }) {
    [this.#asked, this.#onRead] = [asked, onRead];
    const { decimal, date_order, sheet, encoding, header_row, rows } = this.#layout;
    const menus = (labels, term) =>
      Object.entries(labels).map(([role, label]) => field(label, this.#roles[role].select, term));
    this.#settings = stack(
      fold(
        "A long table",
        hint("A long table has a row for each result: one column names the test, and another gives the result."),
        fields(menus(LONG, "long")),
      ),
      fold(
        "Ages from dates",
        hint("This makes a column “age”, in years."),
        fields(menus(DATES, "age"), field("Order in dates", date_order, "date_order")),
      ),
      fold(
        "How to read it",
        fields(
          field("Decimal mark", decimal, "decimal"),
          field("Sheet", sheet, "sheet"),
          field("Encoding", encoding, "encoding"),
          field("Header row", header_row, "header_row"),
          field("Rows of records", rows, "rows"),
          field("No result", this.#missing, "missing"),
        ),
      ),
      this.#conditions.element,
    );
    this.#settings.hidden = true;
    this.element = stack(
      html("label", { class: "drop" }, html("span", {}, "A file: Excel, CSV, TSV or Parquet"), this.chooser),
      mayPaste && field("Or type or paste, a row on each line", this.#pasted),
      examples,
      this.#told,
      this.#settings,
    );
    this.chooser.onchange = () => this.#take(this.chooser.files[0], this.#pasted);
    this.#pasted.oninput = () => this.#take(this.#pasted.value.trim() && new Blob([this.#pasted.value]), this.chooser);
    for (const control of [...Object.values(this.#layout), ...this.#menus.map(({ select }) => select)])
      control.oninput = () => this.read();
  }

  get #menus() {
    return Object.values(this.#roles);
  }

  get query() {
    return { ...this.#reading, where: this.#conditions.typed };
  }

  /** The headings that these settings have a use for. */
  get taken() {
    return [...this.#menus.map(({ value }) => value), ...this.#conditions.headings];
  }

  get hasDates() {
    return Object.keys(DATES).every((role) => this.#roles[role].value);
  }

  get #reading() {
    const layout = Object.entries(this.#layout).map(([name, { value }]) => [name, value.trim() || null]);
    const { name, value, born, on } = this.#roles;
    const long = Object.keys(LONG).filter((role) => this.#roles[role].value);
    return {
      ...Object.fromEntries(layout),
      age: this.hasDates ? `${born.value},${on.value}` : null,
      missing: textsIn(this.#missing),
      long: name.value && value.value ? long.map((role) => `${role}=${this.#roles[role].value}`) : null,
    };
  }

  /** Each of the `conditions` is a heading, a comparison and a value. */
  async useExample(name, conditions = []) {
    const chosen = new DataTransfer();
    chosen.items.add(await exampleFile(name));
    for (const control of [...Object.values(this.#layout), this.#missing]) control.value = "";
    for (const role of this.#menus) role.reset();
    this.chooser.files = chosen.files;
    this.#take(this.chooser.files[0], this.#pasted);
    this.#conditions.clear();
    for (const condition of conditions) this.#conditions.add(...condition);
    this.#isOfExample = true;
    await this.reading;
  }

  read() {
    this.#set(null);
    this.reading = load(this.#told, async (signal) => {
      if (!this.file) return;
      await pauseInTyping();
      const first = await this.#outline(signal);
      const hasProposed = this.#menus.map((role) => role.offer(first)).includes(true);
      this.#set(hasProposed ? await this.#outline(signal) : first);
    });
  }

  async #outline(signal) {
    const query = { ...this.#reading, ...this.#asked() };
    const outline = await ask("tables/columns", { file: this.file, query, signal });
    return { ...outline, names: outline.columns.map(({ name }) => name) };
  }

  #take(file, otherInput) {
    otherInput.value = "";
    this.file = file || null;
    this.#settings.hidden = !file;
    for (const role of this.#menus) role.withdraw();
    this.read();
    if (this.#isOfExample) this.#conditions.clear(); // or they would leave out some of the user's own rows
    this.#isOfExample = false;
  }

  #set(outline) {
    this.outline = outline;
    if (outline) this.#conditions.offer(outline.names);
    put(this.#told, outline && status(inWords(outline)));
    this.#onRead();
  }
}

const inWords = ({ rows, header_row, notices }) =>
  `${counted(rows, "row")}, ${header_row ? `under the header in row ${header_row}` : "with no header"}. ${sentences(notices)}`;
