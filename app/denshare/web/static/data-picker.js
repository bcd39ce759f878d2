// The target's second step: a file or typed text, both read by the service.

import { request } from "./api.js";
import { $ } from "./dom.js";
import { inStep } from "./step.js";
import { offerReadingOptions, outline } from "./table-file.js";

const EXAMPLE_COLUMNS = ["dep_delay", "arr_delay", "air_time"];
const EXAMPLE_ROWS = 30;
const TYPING_PAUSE_MS = 350;

export class DataPicker {
  /** The table's outline, with its `file` and the `query` that reads it; null until there is one. */
  picked = null;
  #onChange;
  #readingOptions = offerReadingOptions($("#data-step"), () => this.#read(() => $("#target-file").files[0] ?? typed()));

  constructor(onChange) {
    this.#onChange = onChange;
    $("#target-file").onchange = ({ target }) => {
      $("#pasted").value = "";
      this.#read(() => target.files[0]);
    };
    $("#pasted").oninput = () =>
      this.#read(() => new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS)).then(typed));
    $("#target-example").onclick = () =>
      this.#read(async (signal) => {
        const text = await (await request("static/virgin_america.csv", { signal })).text();
        $("#pasted").value = text.split("\n", 1 + EXAMPLE_ROWS).join("\n");
        $("#model-name").value = "example"; // so that it does not become the newest version of a real model
        return typed();
      });
  }

  offerExampleFor(center) {
    $("#target-example-offer").hidden = !center?.columns.some((column) => EXAMPLE_COLUMNS.includes(column));
  }

  #read(obtain) {
    this.#set(null, "");
    inStep($("#data-step"), async (signal) => {
      const file = await obtain(signal);
      if (!file) return;
      const query = { ...this.#readingOptions(), target: true };
      const table = await outline(file, query, signal);
      this.#set({ ...table, file, query }, `${table.size} of ${table.names.join(", ")}. ${table.inWords}`);
    });
  }

  #set(picked, status) {
    this.picked = picked;
    $("#data-status").textContent = status;
    this.#onChange();
  }
}

function typed() {
  const text = $("#pasted").value;
  $("#target-file").value = "";
  return text.trim() ? new Blob([text]) : null;
}
