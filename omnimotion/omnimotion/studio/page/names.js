// The names of a scene's things and characters, and the fields that refer to them.

import { draft } from "./draft.js";
import { screen } from "./screen.js";

export const THINGS = "request.scene.things";
export const CAST = "request.cast";
export const TOGETHER = "request.together";
const REFERENCES = ["to", "on", "with", "onto", "at"];

/** The names of the things of these kinds, or of any. Those of a scene's file are known once a take has been made. */
export function thingNames(...kinds) {
  const fromFile = draft.get("request.scene.file") ? (screen.take?.things ?? []) : [];
  const things = [...draft.list(THINGS), ...fromFile].filter(({ kind }) => !kinds.length || kinds.includes(kind));
  return [...new Set(things.map(({ name }) => name).filter(Boolean))];
}

export const castNames = () => draft.list(CAST).map(({ name }) => name);

export function unused(wanted) {
  const taken = [...thingNames(), ...castNames()];
  const numbered = Array.from({ length: taken.length + 1 }, (_, at) => `${wanted[0]} ${at + 2}`);
  return [...wanted, ...numbered].find((name) => !taken.includes(name));
}

/** Whatever names a thing or a character names it anew. With no new name, what cannot do without it goes. */
export function rename(before, after) {
  const renamed = (entry) => {
    const references = REFERENCES.filter((field) => before && entry[field] === before).map((field) => [field, after]);
    return {
      ...entry,
      ...Object.fromEntries(references),
      who: entry.who?.map((name) => (name === before ? after : name)),
    };
  };
  const isWhole = (entry) => after || (entry.at !== before && !entry.who?.includes(before));
  const requests = ["request", ...draft.list(CAST).map((_, index) => `${CAST}.${index}`)];
  for (const list of [TOGETHER, ...requests.flatMap((request) => [`${request}.timeline`, `${request}.look`])]) {
    if (draft.get(list)) draft.set(list, draft.list(list).filter(isWhole).map(renamed));
  }
}

export function removeThing(path) {
  rename(draft.get(`${path}.name`));
  draft.remove(path);
}
