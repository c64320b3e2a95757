// The list of kept takes, the newest first.

import { button, byId, element, iconButton } from "../dom.js";
import { screen } from "../screen.js";
import { pick, remove, session } from "../session.js";

const entries = new Map();

function entry({ number, title, ingredients, seed, seconds, thumbnail }) {
  const parts = [
    element("span", { class: "number" }, `Take ${number}`),
    thumbnail && element("svg", { viewBox: "0 0 170 44", "aria-hidden": "true" }, element("path", { d: thumbnail })),
    element("span", { class: "title" }, ` ${title.replace(/\ba person /gi, "")} `),
    ingredients.length > 0 && element("span", { class: "hint ingredients" }, `${ingredients.join(", ")} `),
    element("span", { class: "hint" }, `${seconds.toFixed(1)} s, seed ${seed}`),
  ];
  const deleter = iconButton("close", `Delete take ${number}`, () => remove(number));
  return element(
    "li",
    {},
    button(parts, () => pick(number), { class: "take", title: [title, ...ingredients].join("\n") }),
    deleter,
  );
}

/** Entries stay as they are while others come and go, so that a click on one is never lost. */
function update() {
  if (!session.state) return;
  const list = byId("take-list");
  const takes = session.state.takes
    .toReversed()
    .map((take) => ({ ...take, key: `${take.number} ${take.seed} ${take.title}` }));
  const wanted = new Set(takes.map(({ key }) => key));
  for (const [key, item] of entries) {
    if (wanted.has(key)) continue;
    item.remove();
    entries.delete(key);
  }
  takes.forEach((take, at) => {
    if (!entries.has(take.key)) entries.set(take.key, list.insertBefore(entry(take), list.children[at] ?? null));
    const control = entries.get(take.key).firstChild;
    const isPicked = take.number === screen.take?.number;
    if (isPicked && control.ariaCurrent !== "true") control.scrollIntoView({ block: "nearest" });
    control.ariaCurrent = String(isPicked);
    control.classList.toggle(
      "shown",
      screen.placed.some(({ facts }) => facts.number === take.number),
    );
  });
  byId("no-takes").hidden = takes.length > 0;
}

/** Show the take that is so many places later in the list. */
export function pickNeighbour(steps) {
  const takes = session.state.takes;
  const neighbour = takes[takes.findIndex(({ number }) => number === screen.take?.number) + steps];
  if (neighbour) pick(neighbour.number);
}

export function startTakeList() {
  session.changed.listen(update);
}
