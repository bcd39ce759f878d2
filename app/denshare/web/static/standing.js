// Where a model's intervals stand, and what to do next.

import { ask } from "./api.js";
import { card, html, put, table } from "./dom.js";
import { load } from "./step.js";

export const verdict = (kind, text = kind) => html("span", { "data-verdict": kind }, text);

/** Fills `place`, and gives the table's lines to `limits`. `onward(lines)` may add the way on. */
export const showStanding = (place, query, limits, onward) =>
  load(place, async (signal) => {
    const { standing, lines } = await ask("target/table", { query, signal });
    const open = lines.filter(({ status }) => ["repeat", "rejected"].includes(status));
    const rows = open.map(({ column, group, status, note }) => [column, group, verdict(status), note]);
    limits.table = lines;
    put(
      place,
      card(
        "Where the intervals stand",
        html("p", {}, standing),
        rows.length > 0 &&
          table("Intervals that are not accepted", [["Test", "Group", "Status", "Next"], ...rows], "stacked"),
        onward?.(lines),
      ),
    );
  });
