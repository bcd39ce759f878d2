// The table of intervals of a center or a model. Each line opens into its picture.

import { ask } from "./api.js";
import { centiles } from "./centiles.js";
import { strip } from "./chart.js";
import { button, card, headRow, hint, html, put, stack, warning } from "./dom.js";
import { field, fields, fold, menu, numberIn, offer, textInput } from "./fields.js";
import { figure } from "./figure.js";
import { load } from "./step.js";
import { sentence } from "./wording.js";

const RANGES =
  "Under each limit is its 90% confidence interval. A limit is an estimate, and the true limit lies in that range " +
  "9 times in 10. More rows narrow it. Press a line to see its picture.";

/**
 * `subject` has its `side`, `which` document it is, whether it `isSmooth`, its `joint` columns and `curves(view, signal)`.
 * It may have `dataFor(columns, given)` to mark, `besidePicture(line)`, and `aboveTable(query, table)`. A model
 * `hasStatus`, and may have settled whether its lines are `merged`.
 */
export function intervals(title, subject) {
  const coverage = Object.assign(menu([80, 90, 95, 99].map((share) => [share / 100, `${share}%`])), { value: "0.95" });
  const side = menu([
    ["", "Both"],
    ["upper", "Upper only"],
    ["lower", "Lower only"],
  ]);
  const along = offer(menu(), subject.joint, "None");
  const steps = { From: textInput(), To: textInput(), "In steps of": textInput() };
  const merged = menu([
    ["true", "The fewest"],
    ["false", "One for each group"],
  ]);
  merged.value = subject.merged ?? subject.isSmooth;
  const choosesLines = !subject.joint.length && typeof subject.merged !== "boolean";
  const test = menu();
  const place = stack();
  const update = () =>
    load(put(place), async (signal) => {
      const numbers = Object.values(steps).map(numberIn);
      const over = along.value && !numbers.includes(null) ? [along.value, ...numbers].join(":") : null;
      const query = { ...subject.which, coverage: coverage.value, side: side.value || null, over };
      query.merged = subject.joint.length ? null : merged.value;
      const table = await ask(`${subject.side}/table`, { query, signal });
      const { lines, notices } = table;
      const drawn = lines.filter(({ lower, upper }) => lower || upper).map(({ column }) => column);
      const chartOf = (column, signal) => ask(`${subject.side}/centiles`, { query: { ...query, column }, signal });
      put(
        place,
        subject.aboveTable?.(query, table),
        notices.map((notice) => warning(sentence(notice))),
        subject.isSmooth && centiles(offer(test, drawn, null, test.value || drawn[0]), chartOf),
        hint(RANGES),
        limitsTable(lines, subject),
      );
    });
  const byValue = fields(
    field("Values of", along),
    Object.entries(steps).map(([label, input]) => field(label, input)),
  );
  update();
  return card(
    title,
    html(
      "div",
      { class: "stack", onchange: update },
      html(
        "div",
        { class: "fields narrow" },
        field("Covering", coverage),
        field("Limits", side),
        choosesLines && field("Lines", merged),
      ),
      subject.joint.length > 1 && fold("Limits by age, or by another column", byValue),
    ),
    place,
  );
}

function limitsTable(lines, subject) {
  const isGrouped = lines.some(({ given }) => given.length);
  const bodies = [...Map.groupBy(lines, ({ column }) => column).values()].map((own) => {
    const title = [own[0].column, own[0].unit && html("small", {}, ` ${own[0].unit}`)];
    const ends = own.flatMap(({ lower, upper }) => [lower, upper]).filter(Boolean);
    const span = [Math.min(...ends.map(({ low }) => low)), Math.max(...ends.map(({ high }) => high))];
    return html(
      "tbody",
      {},
      isGrouped && html("tr", { class: "test" }, html("th", { scope: "rowgroup", colspan: 5 }, title)),
      own.map((line) => row(line, isGrouped ? line.group : title, span, subject)),
    );
  });
  const headings = [isGrouped ? "Group" : "Test", "Rows", "Lower limit", "Upper limit", "At a glance"];
  const whole = html("table", { class: "limits" }, headRow(headings), bodies);
  if (!subject.isSmooth) whole.querySelector("button")?.click();
  return html("div", { class: "scroll" }, whole);
}

function row(line, label, span, subject) {
  const { column, given, lower, upper, note } = line;
  const limit = (end) => html("td", {}, end && [html("strong", {}, end.text), " ", html("small", {}, end.range_text)]);
  const status =
    subject.hasStatus && (lower || upper) && html("small", { class: "note", "data-verdict": line.status }, line.status);
  const opener = (lower || upper) && button(label, undefined, "opener");
  const element = html(
    "tr",
    {},
    html("th", { scope: "row" }, opener || label, status, note && html("small", { class: "note" }, note)),
    html("td", {}, line.rows.toLocaleString("en")),
    limit(lower),
    limit(upper),
    html("td", {}, opener && strip(line, span)),
  );
  if (!opener) return element;
  opener.ariaExpanded = false;
  element.onclick = () => {
    opener.ariaExpanded = opener.ariaExpanded === "false";
    if (opener.ariaExpanded === "false") return element.nextSibling.remove();
    const curves = (signal) => subject.curves({ column: [column], group: given }, signal);
    const picture = stack(
      figure(curves, subject.dataFor?.([column], given), line),
      line.is_merged && hint("The curve is of the first of the groups that this line covers."),
      subject.besidePicture?.(line),
    );
    element.after(html("tr", { class: "picture" }, html("td", { colspan: 5 }, picture)));
  };
  return element;
}
