// The lines that the service computed, with the data and the interval, as SVG.

import { axes } from "./axes.js";
import { hint, html, svg } from "./dom.js";
import { counted, figure } from "./format.js";

const SERIES = { source: "Source", alone: "Your data alone", adapted: "Your model" };
const MOST_MARKS = 2000;

/** `data.points` are rows in the drawn columns, or (x, density) if `data.pairs`. `interval` is for a curve. */
export function chart(width, { columns, ranges, lines, marks }, data, interval) {
  const isCurve = columns.length === 1;
  const height = Math.round(Math.min(Math.max(width * 0.62, 260), isCurve ? 320 : 440));
  const limits = isCurve ? [ranges[0], [0, 1.06 * peak(lines, data)]] : ranges;
  const frame = axes(width, height, limits, [columns[0], columns[1] ?? "density"]);
  const inView = data.points.filter((point) =>
    point.every((value, at) => value >= limits[at][0] && value <= limits[at][1]),
  );
  const every = Math.ceil(inView.length / MOST_MARKS);
  const label = `${isCurve ? "Density" : "Contours"} of ${columns.join(" and ")}`;
  const masses = lines.at(-1)?.masses ?? [];
  const notes = [
    marks && "Axis 1 runs from the source to the model. The axes have no units, and very distant rows fall near 0.",
    !isCurve && "The thick outline holds half of the population, and the thin one 90%.",
    ...masses.map(([value, share]) => `${figure(100 * share)}% of the results are exactly ${value}, beside the curve.`),
    inView.length < data.points.length && `${counted(data.points.length - inView.length, "point")} out of view.`,
    every > 1 && `One point in ${every} is marked.`,
  ];
  return [
    legend(lines, data, isCurve, interval),
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, class: "plot", role: "img", "aria-label": label },
      interval && band(frame, interval, limits[0]),
      frame.elements,
      lines.flatMap((line) => traced(frame, line)),
      inView.filter((_, index) => index % every === 0).map((point) => mark(frame, point)),
    ),
    hint(notes.filter(Boolean).join(" ")),
  ];
}

function peak(lines, { points, pairs }) {
  const all = [...lines.flatMap((line) => line.points), ...(pairs ? points : [])];
  return all.reduce((highest, [, density]) => Math.max(highest, density), 0);
}

function traced({ x, y, left, right, bottom }, { series, share, points }) {
  const d = `M${points.map(([across, up]) => `${x(across).toFixed(1)},${y(up).toFixed(1)}`).join("L")}`;
  return [
    share === null && svg("path", { class: `area ${series}`, d: `${d}L${right},${bottom}H${left}Z` }),
    svg("path", { class: `line ${series}${share > 0.5 ? " outer" : ""}`, d }),
  ];
}

function mark({ x, y, bottom }, [across, up]) {
  if (up === undefined)
    return svg("line", { class: "datum", x1: x(across), x2: x(across), y1: bottom - 11, y2: bottom });
  return svg("circle", { class: "datum", cx: x(across), cy: y(up), r: 2.6 });
}

/** The interval as a bracket above the curves, with a bar for the confidence range of each end. */
function band({ x, top, bottom }, { lower, upper }, [low, high]) {
  const at = (value) => x(Math.min(Math.max(value, low), high));
  const level = top - 12;
  return svg(
    "g",
    { class: "interval" },
    svg("line", { x1: at(lower?.estimate ?? low), x2: at(upper?.estimate ?? high), y1: level, y2: level }),
    [lower, upper]
      .filter(Boolean)
      .flatMap((end) => [
        svg("rect", { x: at(end.low), width: at(end.high) - at(end.low), y: level - 4, height: 8, rx: 4 }),
        at(end.estimate) === x(end.estimate) &&
          svg("line", { class: "end", x1: x(end.estimate), x2: x(end.estimate), y1: level - 6, y2: bottom }),
      ]),
  );
}

/** One line of a table in small, on the `span` that all groups of its test share. */
export function strip({ lower, upper }, span) {
  const x = (value) => `${4 + (92 * (value - span[0])) / (span[1] - span[0] || 1)}%`;
  const bar = (from, to, kind) => svg("line", { class: kind, x1: x(from), x2: x(to), y1: "50%", y2: "50%" });
  return svg(
    "svg",
    { class: "strip", "aria-hidden": true },
    bar(lower?.estimate ?? span[0], upper?.estimate ?? span[1], "between"),
    [lower, upper]
      .filter(Boolean)
      .map((end) => [bar(end.low, end.high, "range"), svg("circle", { cx: x(end.estimate), cy: "50%", r: 3.5 })]),
  );
}

export const legendEntry = (text, ...sample) =>
  html("li", {}, svg("svg", { viewBox: "0 0 24 12", "aria-hidden": true }, sample), text);

function legend(lines, { points, pairs }, isCurve, interval) {
  const drawn = Object.keys(SERIES).filter((series) => lines.some((line) => line.series === series));
  const datum = isCurve && !pairs ? ["path", { d: "M6 1v10M12 1v10M15 1v10" }] : ["circle", { cx: 12, cy: 6, r: 3 }];
  const limit = [svg("rect", { y: 2, width: 24, height: 8, rx: 4 }), svg("line", { x1: 12, x2: 12, y2: 12 })];
  return html(
    "ul",
    { class: "legend" },
    drawn.length > 1 &&
      drawn.map((series) => legendEntry(SERIES[series], svg("path", { class: `line ${series}`, d: "M1 6h22" }))),
    points.length > 0 &&
      legendEntry(pairs ? "Your pairs" : "Your rows", svg(datum[0], { class: "datum", ...datum[1] })),
    interval && legendEntry("Limit, with its 90% range", svg("g", { class: "interval" }, limit)),
  );
}
