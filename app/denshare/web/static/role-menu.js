// A menu for the column that has some role, such as the date of birth. The service proposes one, by the headings.

import { menu, offer } from "./fields.js";

// A laboratory's next file has the same headings, so a choice that was made by hand is proposed on the other screens.
const lastChosen = new Map();

export class RoleMenu {
  #role;
  #none;
  #isByHand = false;

  constructor(role, none = "None") {
    [this.#role, this.#none] = [role, none];
    this.select = offer(menu(), [], none);
    this.select.addEventListener("input", () => {
      this.#isByHand = true;
      lastChosen.set(role, this.value);
    });
  }

  get value() {
    return this.select.value;
  }

  /** Lists the outline's columns, and tells whether that changed the choice. */
  offer({ names, roles }) {
    const recalled = names.find((name) => name === lastChosen.get(this.#role));
    const [before, proposed] = [this.value, recalled ?? roles[this.#role] ?? ""];
    return offer(this.select, names, this.#none, this.#isByHand ? before : proposed).value !== before;
  }

  /** A proposal was for the last file. */
  withdraw() {
    if (!this.#isByHand) this.select.value = "";
  }

  reset() {
    this.#isByHand = false;
    this.withdraw();
  }
}

export const personMenu = () => new RoleMenu("person", "None: every row is another person");
