// A stored center, as its recipient would get it.

import { ask, download, request } from "./api.js";
import { deletion, documentHead, fileName } from "./document.js";
import { card, facts, hint, html, link, status } from "./dom.js";
import { together } from "./figure.js";
import { intervals } from "./intervals.js";
import { address, serves } from "./routes.js";
import { action, load } from "./step.js";

export async function centerScreen(params, signal, news) {
  const center = await ask("source/overview", { query: { name: params.name, version: params.version }, signal });
  const which = { name: center.name, version: center.version };
  const curves = (view, signal) => ask("source/curves", { query: { ...which, ...view }, signal });
  const joint = center.is_panel ? [] : center.columns;
  return [
    documentHead(
      "center",
      center,
      action(
        "Download the center",
        () => download(`${fileName(center)}.center.json`, "source/center", { query: which }),
        "primary",
      ),
      serves("target") && link("Adapt it to your results", address("adapt", which), "button"),
      deletion("center", center),
    ),
    news && status(news),
    card("What partners get", facts(center.facts), wholeFile(which)),
    intervals("The source’s own intervals", { side: "source", which, joint, curves, isSmooth: center.is_smooth }),
    joint.length > 1 && card("The tests together", together(joint, curves)),
  ];
}

function wholeFile(query) {
  const text = html("pre", { tabindex: 0 });
  const note = hint("This is all that leaves. Opening or downloading it costs nothing.");
  const details = html("details", { class: "stack" }, html("summary", {}, "The whole file"), note, text);
  details.ontoggle = () =>
    text.textContent ||
    load(
      details,
      async (signal) => (text.textContent = await (await request("source/center", { query, signal })).text()),
    );
  return details;
}
