// What the controls say: a brief, as brief.py has it, and whether to compare four variations.
// Values are reached by paths such as "request.targets.0.time".

import { signal } from "./dom.js";

const SEEDS = 1e6; // A drawn seed is short enough to note down.
export const newSeed = () => String(Math.floor(Math.random() * SEEDS));

const isEmpty = (value) =>
  [undefined, null, "", false].includes(value) || (typeof value === "object" && !Object.keys(value).length);

/** Without empty values or blank last prompts, and with its keys in order, so that equal briefs are equal as text. */
export function tidy(value, name) {
  if (Array.isArray(value)) {
    const items = value.map((item) => tidy(item));
    while (name === "timeline" && items.length && !items.at(-1).text?.trim()) items.pop();
    return items;
  }
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.keys(value)
    .sort()
    .map((key) => [key, tidy(value[key], key)]);
  return Object.fromEntries(entries.filter(([, item]) => !isEmpty(item)));
}

export const textOf = (values) => JSON.stringify(tidy(values));

class Draft {
  changed = signal();
  /** A change is finished, and the motion should follow it. */
  committed = signal();
  /** All its values have been replaced. */
  replaced = signal();
  #values = { kind: "clip", request: { seed: newSeed() } };
  #member = 0;

  get values() {
    return tidy(this.#values);
  }

  get brief() {
    const { compare, ...brief } = this.values;
    return brief;
  }

  get hasCast() {
    return this.get("kind") === "clip" && this.list("request.cast").length > 0;
  }

  /** Which of the cast the controls are for. */
  get member() {
    return Math.min(this.#member, Math.max(this.list("request.cast").length - 1, 0));
  }

  set member(index) {
    this.#member = index;
    this.changed.send();
  }

  /** The path of a field of that character's request. */
  own(name) {
    return this.hasCast ? `request.cast.${this.member}.${name}` : `request.${name}`;
  }

  get(path) {
    return path.split(".").reduce((holder, key) => holder?.[key], this.#values);
  }

  list(path) {
    return this.get(path) ?? [];
  }

  set(path, value) {
    const keys = path.split(".");
    const madeFor = (key) => (/^\d+$/.test(key) ? [] : {});
    const holder = keys.slice(0, -1).reduce((outer, key, at) => (outer[key] ??= madeFor(keys[at + 1])), this.#values);
    holder[keys.at(-1)] = value;
    this.changed.send();
  }

  commit(path, value) {
    if (path) this.set(path, value);
    this.committed.send();
  }

  append(path, entry) {
    this.set(path, [...this.list(path), entry]);
  }

  /** Take an entry out of its list, as in "request.path.2". */
  remove(path) {
    const [, list, index] = path.match(/^(.*)\.(\d+)$/);
    this.commit(list, this.list(list).toSpliced(Number(index), 1));
  }

  replace(values) {
    this.#values = structuredClone(values);
    this.replaced.send();
    this.changed.send();
  }
}

export const draft = new Draft();
