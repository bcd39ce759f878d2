// A stored model: its verdict, and a tab for each thing to do with it.

import { ask, download } from "./api.js";
import { approval } from "./approval.js";
import { deletion, documentHead, fileName } from "./document.js";
import { actions, card, facts, hint, html, link, table, warning } from "./dom.js";
import { checkbox, tick } from "./fields.js";
import { together } from "./figure.js";
import { intervals } from "./intervals.js";
import { lookup } from "./lookup.js";
import { address, go } from "./routes.js";
import { scoring } from "./scoring.js";
import { action } from "./step.js";
import { verification } from "./verification.js";
import { sentence } from "./wording.js";

const TABS = new Map([
  ["intervals", { title: "Intervals", content: limits, hasLines: true }],
  ["verify", { title: "Verify", content: verification, hasLines: true }],
  ["approve", { title: "Approve", content: approval, hasLines: true }],
  ["score", { title: "Flag results", content: scoring }],
  ["about", { title: "About", content: about }],
]);

// The service does not hand a model's rows back, so they are marked only while the page that sent them is open.
const sentRows = new Map();
const keyOf = ({ name, version }) => `${version} ${name}`;
export const rememberRows = (model, fields) => sentRows.set(keyOf(model), fields);

export async function modelScreen(params, signal) {
  const model = await ask("target/overview", { query: { name: params.name, version: params.version }, signal });
  const which = { name: model.name, version: model.version };
  const shown = TABS.has(params.tab) ? params.tab : "intervals";
  const kept = { ...which, ...(params.merged && { merged: params.merged }) };
  const tabAddress = (tab) => address("model", { ...kept, tab });
  const tabs = [...TABS].map(([tab, { title }]) =>
    html("a", { href: tabAddress(tab), "aria-current": tab === shown && "page" }, title),
  );
  const report = action("Download the report", () =>
    download(`${fileName(model)}.report.html`, "report", { query: which }),
  );
  // One choice holds for every tab, so that the lines which are read are those which are verified and approved.
  const hasBands = Object.keys(model.by ?? {}).length > 0 && !model.is_smooth;
  const merging = Object.assign(checkbox(), { checked: params.merged ? params.merged === "true" : model.is_merged });
  merging.onchange = () => go("model", { ...which, merged: merging.checked, tab: shown });
  return [
    documentHead("model", model, report),
    html("nav", { class: "tabs", "aria-label": "This model" }, tabs),
    hasBands && TABS.get(shown).hasLines && tick("Merge the groups that need no limits of their own", merging),
    TABS.get(shown).content(model, which, { merged: hasBands ? merging.checked : null, tabAddress }),
  ];
}

function limits(model, which, { merged, tabAddress }) {
  const rows = sentRows.get(keyOf(model));
  const joint = model.by ? [] : model.columns;
  const curves = (view, signal) => {
    const marked = view.column.length > 2 &&
      rows && { columns: rows.columns, x: rows.x.filter((row) => row.every(Number.isFinite)) };
    return ask("target/curves", { json: { ...which, ...view, ...marked }, signal });
  };
  const dataFor = (columns, given) => rows && pointsOf(rows, columns, given);
  const saver = (text, format, query) =>
    action(text, () =>
      download(`${fileName(model)}.intervals.${format}`, "target/sheet", { query: { ...query, format } }),
    );
  const verdict = card(
    model.headline,
    html("p", {}, model.explanation),
    model.notices.map((notice) => warning(sentence(notice))),
  );
  verdict.dataset.verdict = model.verdict;
  return [
    verdict,
    intervals("Your reference intervals", {
      side: "target",
      merged,
      isSmooth: model.is_smooth,
      which,
      hasStatus: true,
      joint,
      curves,
      dataFor,
      besidePicture: (line) => lookup(model, line),
      aboveTable: (query, { standing, lines }) => [
        html("p", {}, standing),
        actions(
          lines.some(({ status }) => status === "unverified") &&
            link("Next: verify them", tabAddress("verify"), "button primary"),
          saver("Download for Excel", "xlsx", query),
          saver("Download as CSV", "csv", query),
        ),
      ],
    }),
    joint.length > 1 && card("The tests together", together(joint, curves, { dataFor, projects: true })),
  ];
}

/** A row of a panel starts with its group's values, which are what `given` holds. */
function pointsOf({ x, y, columns }, shown, given = []) {
  const places = shown.map((name) => columns.indexOf(name));
  // A density over several columns has no place on the curve of one.
  if (y && shown.length === 1)
    return { pairs: true, points: columns.length > 1 ? [] : x.map(([at], row) => [at, y[row]]) };
  const inGroup = (row) => given.every((level, at) => level === `${columns[at]}:${row[at]}`);
  const points = x.filter(inGroup).map((row) => places.map((place) => row[place]));
  return { pairs: Boolean(y), points: points.filter((point) => point.every(Number.isFinite)) };
}

function about(model, which) {
  return [
    card("Where it comes from", facts(model.facts)),
    card("How you differ from the source", table("Medians and spreads", model.shown_differences, "stacked")),
    card(
      "The model itself",
      hint("It holds your own results, so keep its file as private as those."),
      actions(
        action("Download the model", () => download(`${fileName(model)}.model.json`, "target/file", { query: which })),
        deletion("model", model),
      ),
    ),
  ];
}
