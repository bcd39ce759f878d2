// The frame of a chart: scales, round ticks and titles.

import { svg } from "./dom.js";
import { toStep } from "./format.js";

const CHARACTER_WIDTH = 7;

/** About `count` ticks, at multiples of 1, 2 or 5 times a power of ten. */
export function ticks([low, high], count) {
  const rough = (high - low) / Math.max(count, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power * 1.4 >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = (first + index) * step;
    return { value, label: toStep(value, step) };
  });
}

const widest = (marks) => CHARACTER_WIDTH * Math.max(...marks.map(({ label }) => label.length));

const scale =
  ([low, high], start, end) =>
  (value) =>
    start + ((value - low) / (high - low)) * (end - start);

/** The axes' elements, the plot's edges in pixels, and the functions `x` and `y` from data to pixels. */
export function axes(width, height, [xRange, yRange], [xTitle, yTitle], ownTicks) {
  const yTicks = ticks(yRange, height / 70);
  const [left, right, top, bottom] = [widest(yTicks) + 30, width - 12, 22, height - 44];
  const [x, y] = [scale(xRange, left, right), scale(yRange, bottom, top)];
  const xTicks = ownTicks ? spaced(ownTicks, x) : ticks(xRange, (right - left) / (widest(ticks(xRange, 8)) * 1.4 + 40));
  const elements = [
    ...yTicks.flatMap(({ value, label }) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { class: "tick y", x: left - 8, y: y(value) + 4 }, label),
    ]),
    ...xTicks.flatMap(({ value, label }) => [
      svg("line", { class: "axis", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 5 }),
      svg("text", { class: "tick x", x: x(value), y: bottom + 19 }, label),
    ]),
    svg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    svg("text", { class: "title", x: (left + right) / 2, y: height - 4 }, shortened(xTitle, right - left)),
    svg(
      "text",
      { class: "title", transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` },
      shortened(yTitle, bottom),
    ),
  ];
  return { elements, x, y, left, right, top, bottom };
}

/** Those of the `marks` whose labels have room. */
function spaced(marks, x) {
  const half = ({ label }) => (CHARACTER_WIDTH * label.length) / 2 + 2;
  const kept = [];
  for (const mark of marks)
    if (!kept.length || x(mark.value) - half(mark) >= x(kept.at(-1).value) + half(kept.at(-1))) kept.push(mark);
  return kept;
}

function shortened(title, room) {
  const most = Math.floor(room / CHARACTER_WIDTH);
  return title.length > most ? `${title.slice(0, most - 1)}…` : title;
}
