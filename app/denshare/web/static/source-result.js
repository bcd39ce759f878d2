// A fitted center, as its recipient would get it.

import { ask, request } from "./api.js";
import { $, reveal } from "./dom.js";
import { Figure } from "./figure.js";
import { centerInBrief, guarantee, readingInWords } from "./wording.js";

const figure = new Figure($("#source-figure"));

/** Shows the newest version, unless `version` is given. */
export async function showCenter({ name, version, reading }) {
  const response = await request("source/center", { query: { name, version } });
  const file = await response.blob(); // the service's own bytes, not a copy printed anew
  const center = JSON.parse(await file.text());
  $("#center-title").textContent = `${centerInBrief(center)}.`;
  $("#source-reading").textContent = reading ? `Only you see this: ${readingInWords(reading)}` : "";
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
