// A user's table and how to read it. Only the service reads it.

import { ask } from "./api.js";
import { hint, html, put, stack, status } from "./dom.js";
import { exampleFile } from "./examples.js";
import { field, fields, fold, menu, offer, recalling, textInput, textsIn } from "./fields.js";
import { counted } from "./format.js";
import { load } from "./step.js";
import { sentences } from "./wording.js";

const TYPING_PAUSE_MS = 300;
const LONG = { name: "Test column", value: "Result column", id: "Sample column", unit: "Unit column" };

export class TableInput {
  file = null;
  /** The service's account of the file, with its `names`. Null while there is none. */
  outline = null;
  /** Settles when the newest reading has ended. */
  reading;
  chooser = html("input", { type: "file" });
  #pasted = html("textarea", { rows: 3, spellcheck: "false", wrap: "off" });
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
  #where = textInput("such as ward!=ITU; taken>=2026-03-01");
  #long = Object.fromEntries(Object.keys(LONG).map((role) => [role, offer(menu(), [], "None")]));
  #dates = { born: offer(menu(), [], "None"), on: offer(menu(), [], "None") };
  #told = stack();
  #asked;
  #onRead;

  /** `asked()` gives more of the query for the outline, and `onRead()` is called whenever the outline changes. */
  constructor({ mayPaste, asked = () => ({}), onRead }) {
    [this.#asked, this.#onRead] = [asked, onRead];
    const { decimal, date_order, sheet, encoding, header_row, rows } = this.#layout;
    this.element = stack(
      html("label", { class: "drop" }, html("span", {}, "A file: Excel, CSV, TSV or Parquet"), this.chooser),
      mayPaste && field("Or type or paste, a row on each line", this.#pasted),
      fold(
        "How to read it",
        fields(
          field("Decimal mark", decimal, "decimal"),
          field("Sheet", sheet, "sheet"),
          field("Encoding", encoding, "encoding"),
          field("Header row", header_row, "header_row"),
          field("Rows of records", rows, "rows"),
          field("No result", this.#missing, "missing"),
          field("Only rows with", this.#where, "where"),
        ),
      ),
      fold(
        "A long table",
        hint("A long table has a row for each result: one column names the test, and another gives the result."),
        fields(Object.entries(LONG).map(([role, label]) => field(label, this.#long[role], "long"))),
      ),
      fold(
        "Ages from dates",
        hint("This makes a column “age”, in years."),
        fields(
          field("Date of birth", this.#dates.born, "age"),
          field("Date of the sample", this.#dates.on, "age"),
          field("Order in dates", date_order, "date_order"),
        ),
      ),
      this.#told,
    );
    this.chooser.onchange = () => this.#take(this.chooser.files[0], this.#pasted);
    // A browser says nothing when a file of the same name is chosen again, though it may have been corrected.
    this.chooser.onclick = () => {
      const before = new DataTransfer();
      for (const file of this.chooser.files) before.items.add(file);
      this.chooser.value = "";
      this.chooser.oncancel = () => (this.chooser.files = before.files);
    };
    this.#pasted.oninput = () => this.#take(this.#pasted.value.trim() && new Blob([this.#pasted.value]), this.chooser);
    for (const control of this.#controls) control.oninput = () => this.read();
  }

  get #controls() {
    return Object.values({ ...this.#layout, ...this.#long, ...this.#dates });
  }

  get query() {
    const layout = Object.entries(this.#layout).map(([name, { value }]) => [name, value.trim() || null]);
    const roles = Object.entries(this.#long).filter(([, { value }]) => value);
    const isLong = this.#long.name.value && this.#long.value.value;
    const { born, on } = this.#dates;
    return {
      ...Object.fromEntries(layout),
      age: born.value && on.value ? `${born.value},${on.value}` : null,
      missing: textsIn(this.#missing),
      where: textsIn(this.#where),
      long: isLong ? roles.map(([role, { value }]) => `${role}=${value}`) : null,
    };
  }

  async useExample(name) {
    const chosen = new DataTransfer();
    chosen.items.add(await exampleFile(name));
    for (const control of [...this.#controls, this.#missing, this.#where]) control.value = "";
    this.chooser.files = chosen.files;
    this.#take(this.chooser.files[0], this.#pasted);
    await this.reading;
  }

  read() {
    this.#set(null);
    this.reading = load(this.#told, async (signal) => {
      if (!this.file) return;
      if (document.activeElement.matches("textarea, input:not([type])"))
        await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
      const query = { ...this.query, ...this.#asked(), where: null };
      const outline = await ask("tables/columns", { file: this.file, query, signal });
      this.#set({ ...outline, names: outline.columns.map(({ name }) => name) });
    });
  }

  #take(file, otherInput) {
    otherInput.value = "";
    this.file = file || null;
    this.read();
  }

  #set(outline) {
    this.outline = outline;
    for (const select of outline ? Object.values({ ...this.#long, ...this.#dates }) : [])
      offer(select, outline.names, "None");
    put(this.#told, outline && status(inWords(outline)));
    this.#onRead();
  }
}

const inWords = ({ rows, header_row, notices }) =>
  `${counted(rows, "row")}, ${header_row ? `under the header in row ${header_row}` : "with no header"}. ${sentences(notices)}`;
