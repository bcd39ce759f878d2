// A test along a smooth age: its centiles as curves, and the table's lines over them.

import { axes } from "./axes.js";
import { legendEntry } from "./chart.js";
import { hint, html, put, stack, svg } from "./dom.js";
import { field, fields } from "./fields.js";
import { fitted } from "./figure.js";

const HEIGHT = 280;

/** `test` is a menu of the tests, and `loadChart(column, signal)` asks for one. */
export function centiles(test, loadChart) {
  const place = stack();
  const update = () =>
    put(
      place,
      fitted((signal) => loadChart(test.value, signal), drawn),
    );
  test.onchange = update;
  update();
  return stack(test.length > 1 && fields(field("Curves of", test)), place);
}

function drawn(width, { charts: [{ title, axis, ticks, series }] }) {
  // A range can be so wide that it would flatten the curves, so it is cut at the frame.
  const values = series.flatMap(({ curves }) => curves.flatMap(({ points }) => points.map(([, estimate]) => estimate)));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = (high - low) / 8 || 1;
  const span = [low < 0 ? low - margin : Math.max(low - margin, 0), high + margin];
  const across = width >= 640 && series.length > 1 ? 2 : 1;
  const own = Math.floor((width - 16 * (across - 1)) / across);
  const marks = ticks.map(([value, label]) => ({ value, label }));
  const picture = ({ label, curves, lines }) => {
    const frame = axes(own, HEIGHT, [[0, 1], span], [axis, title], marks);
    const name = `Centiles of ${title} by ${axis}${series.length > 1 ? `, ${label}` : ""}`;
    return svg(
      "svg",
      { viewBox: `0 0 ${own} ${HEIGHT}`, class: "plot", role: "img", "aria-label": name },
      frame.elements,
      series.length > 1 && svg("text", { class: "title", x: (frame.left + frame.right) / 2, y: 12 }, label),
      curves.map((curve) => traced(frame, curve)),
      lines.map(([from, to, limit]) =>
        svg("line", {
          class: "table-line",
          x1: frame.x(from),
          x2: frame.x(to),
          y1: frame.y(limit),
          y2: frame.y(limit),
        }),
      ),
    );
  };
  const sample = (kind) => svg("path", { class: kind, d: "M1 6h22" });
  return [
    html(
      "ul",
      { class: "legend" },
      legendEntry(
        "Limit, with its 90% range",
        svg("rect", { class: "ribbon", width: 24, height: 12 }),
        sample("centile"),
      ),
      legendEntry("Median", sample("centile median")),
      legendEntry("Line of the table", sample("table-line")),
    ),
    html("div", { class: across > 1 ? "abreast" : "stack" }, series.map(picture)),
    hint("The axis is stretched at its start, where results change fastest."),
  ];
}

function traced({ x, y, top, bottom }, { is_median, points }) {
  const up = (value) => Math.min(Math.max(y(value), top), bottom).toFixed(1);
  const along = (at) => points.map((point) => `${x(point[0]).toFixed(1)},${up(point[at])}`);
  // A curve of one step has no length, and shows as its round cap.
  const d = `M${along(1)[0]}L${along(1).join("L")}`;
  return [
    !is_median && svg("polygon", { class: "ribbon", points: [...along(2), ...along(3).reverse()].join(" ") }),
    svg("path", { class: is_median ? "centile median" : "centile", d }),
  ];
}
