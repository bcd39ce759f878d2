// Verification of a model's limits, or of any others, with new healthy results.

import { ask } from "./api.js";
import { button, card, hint, html, put, stack, table, warning } from "./dom.js";
import { Mistake, field, fields, menu, numberIn, offer, textInput } from "./fields.js";
import { when } from "./format.js";
import { newRowsForm } from "./scoring.js";
import { load } from "./step.js";
import { sentence } from "./wording.js";

const RULE =
  "Give 20 or more new results of healthy people for each group that you want to verify, and none that the model was " +
  "adapted to. Of 20, at most 2 may lie outside the limits; with 3 or 4, verify again with 20 others. " +
  "Each verification is stored, and is part of the report.";

export function verification(model, which) {
  const [history, limits] = [stack(), new OtherLimits(model)];
  const showHistory = () =>
    load(history, async (signal) => {
      const verifications = [];
      for (let after = 0; after !== null; ) {
        const page = await ask("target/verifications", { query: { ...which, after }, signal });
        verifications.push(...page.verifications);
        after = page.next;
      }
      const entries = verifications.reverse().map(earlier);
      put(history, entries.length > 0 && card("Stored verifications", entries));
    });
  const verify = async ({ file, query }) => {
    const found = await ask("target/verify", { file, query: { ...query, ...which, limits: limits.typed } });
    showHistory();
    return card(found.headline, findings(found));
  };
  const { controls, outcome } = newRowsForm(
    model,
    { example: "verification.csv" },
    "Verify and store",
    verify,
    limits.element,
  );
  showHistory();
  return [card("Verify the intervals", hint(RULE), controls), outcome, history];
}

const earlier = (found) =>
  html(
    "details",
    { class: "stack" },
    html("summary", {}, `${when(found.created_at)} · ${found.headline}`),
    findings(found),
  );

const doubtsFirst = (lines, good) => lines.toSorted((one, other) => (one.verdict === good) - (other.verdict === good));

function findings({ results, fits, notices }) {
  const outcome = ({ verdict, outcome }) => html("span", { "data-verdict": verdict }, outcome);
  const counts = doubtsFirst(results, "accepted").map((each) => [
    each.unit ? `${each.column} (${each.unit})` : each.column,
    each.label,
    each.interval,
    `${each.outside} of ${each.rows}${each.round > 1 ? ", in a second round" : ""}`,
    outcome(each),
  ]);
  const shapes = doubtsFirst(fits, "fits").map((each) => [each.column, `${each.rows}`, outcome(each)]);
  return [
    notices.map((notice) => warning(sentence(notice))),
    table("Results outside the limits", [["Test", "Group", "Interval", "Outside", "Outcome"], ...counts]),
    shapes.length > 0 && [
      hint("Counting cannot show that an interval is too wide, so each test’s position and spread are checked too."),
      table("Position and spread", [["Test", "Rows", "Outcome"], ...shapes]),
    ],
  ];
}

/** Limits to test in place of the model's, such as a package insert's. */
class OtherLimits {
  #model;
  #rows = new Set();
  #list = stack();
  element = [
    this.#list,
    html(
      "p",
      {},
      button("Test other limits, such as a package insert’s", () => this.#add(), "link"),
    ),
  ];

  constructor(model) {
    this.#model = model;
  }

  get typed() {
    return [...this.#rows].map(({ test, group, lower, upper }) => {
      const ends = [lower, upper].map(numberIn);
      if (ends.every((end) => end === null)) throw new Mistake("Give a lower limit, an upper one, or both.", lower);
      return `${[test.value, group.value].filter(Boolean).join(",")}=${ends.join(":")}`;
    });
  }

  #add() {
    const { columns, named_groups } = this.#model;
    const groups = named_groups.map(({ label, given }) => [given.join(","), label]);
    const row = {
      test: offer(menu(), columns, null, columns[0]),
      group: menu([["", "All"], ...groups]),
      lower: textInput(),
      upper: textInput(),
    };
    const remove = () => {
      this.#rows.delete(row);
      element.remove();
      this.#changed();
    };
    const element = fields(
      field("Test", row.test),
      groups.length > 0 && field("Group", row.group),
      field("Lower limit", row.lower),
      field("Upper limit", row.upper),
      button("Remove", remove),
    );
    this.#rows.add(row);
    this.#list.append(element);
    this.#changed();
    row.test.focus();
  }

  #changed() {
    this.#list.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
