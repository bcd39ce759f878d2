// A chart that asks for its lines, and redraws to fit its width.

import { chart } from "./chart.js";
import { html, put, stack } from "./dom.js";
import { checkbox, field, fields, menu, offer, tick } from "./fields.js";
import { load } from "./step.js";

/** `data` are the points to mark, unless the drawing brings its own. `interval` is for a curve. */
export const figure = (loadDrawing, data = { points: [] }, interval = null) =>
  fitted(loadDrawing, (width, drawing) =>
    chart(width, drawing, drawing.marks ? { points: drawing.marks } : data, interval),
  );

/** Holds what `draw(width, drawing)` gives. */
export function fitted(loadDrawing, draw) {
  const canvas = html("div", { class: "canvas" });
  const element = html("figure", {}, canvas);
  load(element, async (signal) => {
    const drawing = await loadDrawing(signal);
    let width = 0;
    const redraw = () => {
      if (!canvas.clientWidth || canvas.clientWidth === width) return;
      width = canvas.clientWidth;
      put(canvas, draw(width, drawing));
    };
    new ResizeObserver(() => requestAnimationFrame(redraw)).observe(canvas);
  });
  return element;
}

/** Contours of any two `columns`. With `projects`, also of more at once. */
export function together(columns, curves, { dataFor, projects } = {}) {
  const [across, up] = [0, 1].map((at) => offer(menu(), columns, null, columns[at]));
  const [all, place] = [checkbox(), stack()];
  const update = () => {
    if (up.value === across.value) up.value = columns.find((name) => name !== across.value);
    across.disabled = up.disabled = all.checked;
    const column = all.checked ? columns : [across.value, up.value];
    put(
      place,
      figure((signal) => curves({ column }, signal), dataFor?.(column)),
    );
  };
  across.onchange = up.onchange = all.onchange = update;
  update();
  return [
    fields(field("Across", across), field("Up", up)),
    projects && columns.length > 2 && tick("All tests at once", all),
    place,
  ];
}
