// A fitted center, as its recipient would get it.

import { ask, request } from "./api.js";
import { $, reveal } from "./dom.js";
import { Figure } from "./figure.js";
import { counted } from "./format.js";
import { centerInBrief, guarantee } from "./wording.js";

const figure = new Figure($("#source-figure"));

/** Shows the newest version, unless `version` is given. */
export async function showCenter({ name, version, skipped_rows }) {
  const response = await request("source/center", { query: { name, version } });
  const file = await response.blob(); // the service's own bytes, not a copy printed anew
  const center = JSON.parse(await file.text());
  const skipped = skipped_rows
    ? ` ${counted(skipped_rows, "row")} with a missing value left out; only you see that.`
    : "";
  $("#center-title").textContent = `${centerInBrief(center)}.${skipped}`;
  $("#guarantee").textContent = guarantee(center.privacy);
  $("#center-json").textContent = JSON.stringify(center, null, 2);
  URL.revokeObjectURL($("#download").href);
  Object.assign($("#download"), { href: URL.createObjectURL(file), download: `${name}.center.json` });
  dispatchEvent(new CustomEvent("centershown", { detail: name }));
  reveal($("#source-result"), $("#source-empty"));
  figure.show({
    columns: center.columns,
    load: (column, signal) => ask("source/curves", { query: { name, version: center.version, column }, signal }),
  });
}
