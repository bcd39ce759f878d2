// The first screen: what is stored, and the way to each task.

import { stored } from "./api.js";
import { actions, card, heading, hint, html, link, put, stack, status } from "./dom.js";
import { when } from "./format.js";
import { address, serves } from "./routes.js";
import { load } from "./step.js";

const COLUMNS_NAMED = 6;

export const startScreen = (_, __, news) => [
  heading(
    "Reference intervals from your own results",
    "A hospital shares a center: a summary of its results that protects every patient. " +
      "A laboratory adapts it to its routine results or a few volunteers, and gets a model with intervals of its own.",
  ),
  news && status(news),
  html(
    "div",
    { class: "pair" },
    serves("target") &&
      card(
        "Models",
        hint("Give your export as it comes. Then verify the intervals, approve them, and load them into your system."),
        actions(link("Find intervals", address("adapt"), "button primary")),
        list("target", "model"),
      ),
    serves("source") &&
      card(
        "Centers",
        hint("Summaries of many results, for others to adapt."),
        actions(
          link("Share a center", address("share"), "button primary"),
          link("Drafts", address("drafts"), "button"),
        ),
        list("source", "center"),
      ),
  ),
  serves("source") && serves("target") && hint("New here? Press “Share a center”, and try the example hospital."),
];

function list(side, kind) {
  const place = stack();
  load(place, async (signal) => {
    const entries = (await stored(side, signal)).map((each) => entry(kind, each));
    put(place, entries.length ? html("ul", { class: "stored" }, entries) : hint(`There is no ${kind} yet.`));
  });
  return place;
}

function entry(kind, { name, columns, created_at, versions: [newest, ...older] }) {
  const to = (text, { version }) => link(text, address(kind, { name, version }));
  const more = columns.length > COLUMNS_NAMED ? ` and ${columns.length - COLUMNS_NAMED} more` : "";
  return html(
    "li",
    {},
    html("h3", {}, to(name, newest)),
    html("p", {}, columns.slice(0, COLUMNS_NAMED).join(", ") + more),
    hint(
      `Version ${newest.version}, ${when(created_at)}`,
      older.map((each) => [" · ", to(`version ${each.version}`, each)]),
    ),
  );
}
