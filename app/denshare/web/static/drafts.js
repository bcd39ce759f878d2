// Fits that await their release: what each would disclose, and the decision.

import { ask, download } from "./api.js";
import { actions, card, facts, heading, hint, status } from "./dom.js";
import { field, textInput } from "./fields.js";
import { go } from "./routes.js";
import { action } from "./step.js";

export async function draftsScreen(_, signal, news) {
  const { drafts } = await ask("source/drafts", { signal });
  const lead = "No partner can fetch a draft until another key than the one that fitted it has released it.";
  const cards = await Promise.all(drafts.map((draft) => decision(draft, signal)));
  return [heading("Drafts", lead), news && status(news), cards.length > 0 ? cards : hint("There is no draft.")];
}

async function decision({ name, version }, signal) {
  const [query, reason] = [{ name, version }, textInput()];
  const decide = (decline) => async () => {
    const { state } = await ask("source/release", { json: { ...query, decline, reason: reason.value.trim() || null } });
    go("drafts", {}, `${name}, version ${version}, is ${state}.`);
  };
  return card(
    `${name}, version ${version}`,
    facts((await ask("source/draft/facts", { query, signal })).facts),
    actions(
      action("Download what would leave", () => download(`${name}.v${version}.draft.json`, "source/draft", { query })),
      action("Download the record", () =>
        download(`${name}.v${version}.disclosure.html`, "source/disclosure", { query }),
      ),
    ),
    field("Reason", reason),
    actions(action("Release it", decide(false), "primary"), action("Decline it", decide(true), "danger")),
  );
}
