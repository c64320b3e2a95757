// The takes that are on screen. It changes whole, and only once the new ones have loaded.

import { call } from "./api.js";
import { signal } from "./dom.js";
import { draft } from "./draft.js";
import { Model } from "./scene/model.js";

const MANNEQUIN_HEIGHT = 1.7;
const MOST_TRAIL_POINTS = 400;
const TRAIL_POINTS_A_SECOND = 6;
// Variations of the orange mannequin are blue, green and purple. Its channels are swapped, so its eyes stay white.
const CHANNELS = [
  [0, 1, 2],
  [2, 1, 0],
  [1, 0, 2],
  [1, 2, 0],
];

function trailOf(model, pelvis, seconds) {
  const steps = Math.min(Math.ceil(seconds * TRAIL_POINTS_A_SECOND), MOST_TRAIL_POINTS);
  return Array.from({ length: steps + 1 }, (_, step) => model.position(pelvis, (seconds * step) / steps));
}

function loaded(facts, buffer, sound) {
  const model = new Model(buffer, facts.turn);
  const height = Math.max(model.top(), ...facts.figures.map(({ size }) => MANNEQUIN_HEIGHT * size));
  const trails = facts.figures.map(({ joints }) =>
    trailOf(model, joints.pelvis, facts.clips?.[0].seconds ?? facts.seconds),
  );
  return { facts, model, sound, height, trails };
}

async function loadTake(number) {
  const [facts, buffer] = await Promise.all([call("take", { number }), call("model", { number })]);
  return loaded(facts, buffer, facts.has_sound ? await call("sound", { number }) : null);
}

export async function loadStanding(brief) {
  return loaded(...(await Promise.all([call("standing", { brief }), call("standing_model", { brief })])));
}

/** Of a take's figures, the one that the controls are for. */
export const chosenFigure = ({ facts }) => facts.figures[draft.member] ?? facts.figures[0];

class Screen {
  changed = signal();
  /** Each take's `facts`, `model`, `sound`, `height`, `trails` and `channels`. */
  placed = [];
  picked = null;
  /** Of a move set. */
  clipIndex = 0;
  /** Gets models ready to draw. */
  prepare = async () => {};
  #latest = 0;

  /** The facts of the take that is picked. A figure that stands, or that is being driven, has none. */
  get take() {
    return this.picked?.facts.number ? this.picked.facts : null;
  }

  get figure() {
    return this.picked && chosenFigure(this.picked);
  }

  get seconds() {
    return this.picked?.model.clip.end ?? this.take?.clips?.[this.clipIndex].seconds ?? this.take?.seconds ?? 0;
  }

  get fps() {
    return this.take?.fps ?? 30;
  }

  /** What the controls would say of it. */
  get values() {
    return this.take && { ...this.take.brief, compare: this.placed.length > 1 };
  }

  showTakes(run, numbers, picked) {
    const load = async (number) =>
      this.placed.find((entry) => entry.run === run && entry.facts.number === number) ?? loadTake(number);
    return this.show(
      numbers.map(async (number) => ({ ...(await load(number)), run })),
      numbers.indexOf(picked),
    );
  }

  /** It gives false if something else was asked for while these loaded. */
  async show(loading, pickedIndex = 0) {
    const asked = ++this.#latest;
    const entries = await Promise.all(loading);
    if (asked === this.#latest) await this.prepare(entries.map(({ model }) => model));
    if (asked !== this.#latest) return false;
    this.placed = entries.map((entry, at) => ({ ...entry, channels: CHANNELS[at] }));
    this.picked = this.placed[pickedIndex];
    if (this.take?.clips) this.playClip(Math.min(this.clipIndex, this.take.clips.length - 1));
    else this.changed.send();
    return true;
  }

  playClip(index) {
    this.clipIndex = index;
    const { model, facts } = this.picked;
    model.play(index);
    this.picked.trails = [trailOf(model, facts.figures[0].joints.pelvis, this.seconds)];
    this.changed.send();
  }

  /** What "in place" has taken out of the travel by a time. Goals are drawn where the figure then meets them. */
  shiftAt(seconds) {
    const travel = this.figure?.travel ?? [[0, 0]];
    const [x, z] = travel[Math.min(Math.max(Math.round(seconds * this.fps), 0), travel.length - 1)];
    return [-x, 0, -z];
  }
}

export const screen = new Screen();
