// What a fit would publish and cost, and the one button that spends.

import { ask } from "./api.js";
import { meter } from "./budgets.js";
import { card, facts, hint, html, put, status, table, warning } from "./dom.js";
import { checkbox, tick } from "./fields.js";
import { counted, figure, when } from "./format.js";
import { go } from "./routes.js";
import { action } from "./step.js";
import { sentences } from "./wording.js";

const MOST_GROUPS_UNROLLED = 12;
const ENDS_AN_ATTEMPT = ["ledger_moved", "retry_of_cut_off", "retry_of_deleted", "stays_spent"];

/** What became of the fit that was sent last. It outlives the review, since the fit may have been paid for. */
export const lastAttempt = html("div", { class: "stack", "aria-live": "polite" });

export async function review(file, query) {
  const found = await ask("source/plan", { file, query });
  const { plan, cost, supersedes, refusal, shortfall } = found;
  // However often one file is sent with one set of options, from this tab, it is the same attempt and pays once.
  const label = JSON.stringify([file.name, file.size, file.lastModified, query]);
  const earlier = JSON.parse(sessionStorage.getItem(label));
  const attempt = earlier ?? { key: randomKey(), name: found.name, seen: found.releases_seen };
  const mayBePaid = earlier && earlier.seen !== found.releases_seen;
  const used = plan.groups.reduce((sum, { rows }) => sum + rows, 0);
  const spending = hint(
    "Nothing has been spent yet. Once it is published, partners can fetch it, and its cost is never refunded.",
  );
  const send = async () => {
    spending.remove();
    put(lastAttempt, status(`${attempt.name} is being fitted, as it was checked.`));
    try {
      await fit(file, query, label, attempt);
      put(lastAttempt);
    } catch (error) {
      const spent = await spentAfter(error, query.dataset, attempt);
      // An edit takes the review away, and the place for its error with it.
      put(
        lastAttempt,
        warning(!publish.isConnected && `${attempt.name} may not have been published. ${error.message} `, spent),
      );
      throw error;
    }
  };
  const publish = action("Publish the center", send, "primary");
  const anyway = checkbox();
  const needsConsent = plan.hopeless && !refusal.length;
  publish.hidden = !mayBePaid && (plan.hopeless || refusal.length > 0);
  anyway.onchange = () => (publish.hidden = !anyway.checked);
  return card(
    "What will be published",
    facts([["Name", attempt.name], ...found.published]),
    html("h3", {}, "What only you see"),
    hint(`${counted(used, "row")} will be used. ${sentences(plan.reading.notices)}`),
    found.groups.length > 0 &&
      table("Rows in each group", found.groups, found.groups.length > MOST_GROUPS_UNROLLED ? "short" : ""),
    html("h3", {}, `The budget of ${query.dataset}`),
    mayBePaid
      ? status("You have sent exactly this before. If it arrived, sending it again opens that center, at no cost.")
      : [
          meter(cost.limit_epsilon, cost.spent_epsilon, cost.spent_epsilon_after),
          facts(found.spending),
          [refusal, shortfall, plan.withheld].map((notices) => notices.length > 0 && warning(sentences(notices))),
          supersedes && !refusal.length && warning(superseding(found)),
          needsConsent && tick("Pay for an attempt anyway, although it will probably fail", anyway),
          spending,
        ],
    publish,
  );
}

async function spentAfter({ codes = [] }, dataset, { seen }) {
  const retry = codes.some((code) => ENDS_AN_ATTEMPT.includes(code))
    ? "Another attempt would be paid for anew."
    : "Sending the same file with the same settings again costs nothing more.";
  const budget = await ask("source/budget", { query: { dataset } }).catch(() => null);
  if (!budget) return `It may have been paid for. ${retry}`;
  const spent = `${figure(budget.spent_epsilon)} of ${budget.limit_epsilon}`;
  return budget.releases.length > seen
    ? `The dataset ${dataset} has been charged, and has now spent ${spent}. ${retry}`
    : `The dataset ${dataset} has not been charged so far, and has spent ${spent}. ${retry}`;
}

const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const superseding = ({ name, supersedes: { version, created_at } }) =>
  `${name} has version ${version}, of ${when(created_at)}, which is free to open. Partners will get the new one instead.`;

async function fit(file, query, label, attempt) {
  sessionStorage.setItem(label, JSON.stringify(attempt));
  // The service knows a retry by its key, but only from the same caller. The count of releases covers the rest.
  const headers = { "Idempotency-Key": attempt.key, "Denshare-Releases-Seen": attempt.seen };
  try {
    const { name, version, budget, notices, draft } = await ask("source/fit", {
      file,
      query: { ...query, name: attempt.name },
      headers,
    });
    const spent = `${figure(budget.spent_epsilon)} of ${budget.limit_epsilon}`;
    const state = draft ? `${name}, version ${version}, is a draft until another key releases it.` : "Published.";
    const news = `${state} With this center, the dataset ${budget.dataset} has spent ${spent}. ${sentences(notices)}`;
    go(draft ? "start" : "center", draft ? {} : { name, version }, news.trim());
  } catch (error) {
    if (error.codes?.some((code) => ENDS_AN_ATTEMPT.includes(code))) sessionStorage.removeItem(label);
    throw error;
  }
}
