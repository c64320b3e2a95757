// The corners of the simple shapes that are drawn beside the models.

import { add, compose, cross, length, scaled, subtract, transformed, unit } from "./algebra.js";

const WIDEST_BONE = 0.03;
const LIMBS = ["left", "right"].flatMap((side) => [
  ["pelvis", `${side}_hip`, `${side}_knee`, `${side}_ankle`, `${side}_foot`],
  ["neck", `${side}_shoulder`, `${side}_elbow`, `${side}_wrist`, `${side}_middle1`],
]);
const CHAINS = [["pelvis", "spine1", "spine2", "spine3", "neck", "head"], ...LIMBS];

export const pairs = (items) => items.slice(1).map((item, at) => [items[at], item]);

/** Triangles of a strip along points on the floor. */
export function ribbon(points, width, height) {
  return pairs(points.map(([x, , z]) => [x, height, z])).flatMap(([from, to]) => {
    const aside = scaled(unit(cross(subtract(to, from), [0, 1, 0])), width / 2);
    return [
      add(from, aside),
      subtract(from, aside),
      add(to, aside),
      add(to, aside),
      subtract(from, aside),
      subtract(to, aside),
    ];
  });
}

/** Triangles of an octahedron for each bone. `places` holds the joints' positions by our names for them. */
export function skeleton(places, size) {
  const bones = CHAINS.flatMap((chain) =>
    pairs(chain.filter((joint) => joint in places).map((joint) => places[joint])),
  );
  return bones.flatMap(([from, to]) => {
    const along = subtract(to, from);
    const width = Math.min(0.2 * length(along), WIDEST_BONE * size);
    const first = unit(cross(along, [0.6, 0.1, 0.8]));
    const second = unit(cross(along, first));
    const waist = [first, second, scaled(first, -1), scaled(second, -1), first];
    const corners = waist.map((aside) => add(add(from, scaled(along, 0.2)), scaled(aside, width)));
    return pairs(corners).flatMap(([one, next]) => [from, one, next, to, next, one]);
  });
}

/** The ends of a box's edges, and of a line that shows its heading. */
export function outline(base, [width, height, depth], degrees) {
  const half = (degrees * Math.PI) / 360;
  const matrix = compose({
    translation: base,
    rotation: [0, Math.sin(half), 0, Math.cos(half)],
    scale: [width / 2, height, depth / 2],
  });
  const ring = (y) => [
    [-1, y, -1],
    [1, y, -1],
    [1, y, 1],
    [-1, y, 1],
    [-1, y, -1],
  ];
  const uprights = ring(0)
    .slice(1)
    .map(([x, , z]) => [
      [x, 0, z],
      [x, 1, z],
    ]);
  const edges = [
    ...pairs(ring(0)),
    ...pairs(ring(1)),
    ...uprights,
    [
      [0, 1, 0],
      [0, 1, 1.6],
    ],
  ];
  return edges.flat().map((corner) => transformed(matrix, corner).slice(0, 3));
}
