// Props rest on the boxes under them, so that moving a thing leaves none in the air.

import { draft } from "./draft.js";
import { rounded } from "./goals.js";
import { THINGS } from "./names.js";
import { add, subtract } from "./scene/algebra.js";

const TOUCHING_METRES = 0.02;
const TALLEST_SURFACE = 1.9; // A prop cannot be taken from higher, so the top of a wall is no place for one.

const topOf = ({ position, size }) => position[1] + size[1];

function isOver([x, , z], { kind, position, size, heading = 0 }) {
  if (!size || !position || ["prop", "steps"].includes(kind)) return false;
  const [sine, cosine] = [Math.sin, Math.cos].map((ratio) => ratio((heading * Math.PI) / 180));
  const [right, , ahead] = subtract([x, 0, z], position);
  const across = right * cosine - ahead * sine;
  const along = right * sine + ahead * cosine;
  return Math.abs(across) <= size[0] / 2 && Math.abs(along) <= size[2] / 2;
}

/** The height of the highest box under a place, or else of the floor. */
function surfaceUnder(place) {
  const tops = draft
    .list(THINGS)
    .filter((thing) => isOver(place, thing))
    .map(topOf);
  return Math.max(0, ...tops.filter((top) => top <= TALLEST_SURFACE));
}

const isAt = (height, [, y]) => Math.abs(y - height) < TOUCHING_METRES;

/** A function that moves a thing with the props that are on it. A prop that rests on something goes on resting. */
export function carrier(path) {
  const thing = structuredClone(draft.get(path));
  const rests = thing.kind === "prop" && isAt(surfaceUnder(thing.position), thing.position);
  const load = draft
    .list(THINGS)
    .map(({ kind, position }, index) => ({ kind, position, path: `${THINGS}.${index}` }))
    .filter(({ kind, position }) => kind === "prop" && position)
    .filter(({ position }) => isOver(position, thing) && isAt(topOf(thing), position));
  return ([x, y, z]) => {
    const place = [x, rests && isAt(y, thing.position) ? surfaceUnder([x, y, z]) : y, z];
    const shift = subtract(place, thing.position);
    for (const moved of [{ path, position: thing.position }, ...load]) {
      const position = add(moved.position, shift).map((value) => rounded(value));
      draft.set(`${moved.path}.position`, position);
    }
  };
}
