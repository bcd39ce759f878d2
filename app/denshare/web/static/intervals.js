// The table of intervals of a center or a model. Each line opens into its picture.

import { ask } from "./api.js";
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
 * `subject` has the table's `path`, `which` document it is, its `joint` columns and `curves(view, signal)`. It may have
 * `dataFor(columns, given)` to mark, `besidePicture(line)`, and `aboveTable(query)`. A model `hasStatus`.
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
    ["", "As usual"],
    ["true", "The fewest that will do"],
    ["false", "One for each group"],
  ]);
  const place = stack();
  const update = () =>
    load(put(place), async (signal) => {
      const numbers = Object.values(steps).map(numberIn);
      const over = along.value && !numbers.includes(null) ? [along.value, ...numbers].join(":") : null;
      const query = { ...subject.which, coverage: coverage.value, side: side.value || null, over };
      query.merged = merged.value || null;
      const { lines, notices } = await ask(subject.path, { query, signal });
      put(
        place,
        subject.aboveTable?.(query),
        notices.map((notice) => warning(sentence(notice))),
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
      html("div", { class: "fields narrow" }, field("Covering", coverage), field("Limits", side), !subject.joint.length && field("Lines", merged)),
      subject.joint.length > 1 && fold("Limits by age, or by another column", byValue),
    ),
    hint(RANGES),
    place,
  );
}

function limitsTable(lines, subject) {
  const isGrouped = lines.some(({ given }) => given.length) ;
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
  whole.querySelector("button")?.click();
  return html("div", { class: "scroll" }, whole);
}

function row(line, label, span, subject) {
  const { column, given, lower, upper, note } = line;
  const limit = (end) => html("td", {}, end && [html("strong", {}, end.text), " ", html("small", {}, end.range_text)]);
  const status = subject.hasStatus && (lower || upper) && html("small", { class: "note", "data-verdict": line.status }, line.status);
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
    const picture = stack(figure(curves, subject.dataFor?.([column], given), line), subject.besidePicture?.(line));
    element.after(html("tr", { class: "picture" }, html("td", { colspan: 5 }, picture)));
  };
  return element;
}
