// What the camera keeps in view.

import { add, clamp, mean } from "./algebra.js";
import { chosenFigure, screen } from "../screen.js";

const MARGIN = 0.7; // Half the picture, in heights of the figure. It leaves room for raised arms.
const TARGET_SHARE = 0.9;
const ROOM_FOR_THINGS = 1.35;
const STEADYING_SECONDS = 0.3;
const MOMENTS = [-1, -0.5, 0, 0.5, 1];

/** A joint's place with the sway of each step taken out. It depends only on the time, so scrubbing shows what playing does. */
function steadied(model, node, seconds) {
  const reach = Math.max(Math.min(STEADYING_SECONDS, seconds, screen.seconds - seconds), 0);
  return mean(MOMENTS.map((moment) => model.position(node, seconds + moment * reach)));
}

/** Figures of this height, with their hips at these points. */
function around(hips, height) {
  const points = hips.map(([x, y, z]) => [x, Math.max(y, 0.52 * height), z]);
  const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
  const centre = [0, 1, 2].map((axis) => middle(points.map((point) => point[axis])));
  return { centre, points, across: 0.55 * height, upright: MARGIN * height };
}

const tallest = () => Math.max(...screen.placed.map(({ height }) => height));

/** It is high enough for the targets too, so that one which is out of reach can still be dragged. */
export function bodies({ model, facts }, seconds, targets) {
  const hips = facts.figures.map(({ joints }) => steadied(model, joints.pelvis, seconds));
  const highest = Math.max(...targets.map(([, y]) => y * TARGET_SHARE));
  const subject = around(hips, clamp(highest, tallest(), 2 * tallest()));
  return facts.things?.length ? { ...subject, upright: ROOM_FOR_THINGS * subject.upright } : subject;
}

export function face(entry, seconds) {
  const { model, height } = entry;
  const { joints, size } = chosenFigure(entry);
  const head = model.position(joints.head ?? joints.neck ?? joints.pelvis, seconds);
  const half = Math.max(0.2 * size, height - 1.55 * size);
  const centre = add(head, [0, 0.25 * half, 0]);
  return { centre, points: [centre], across: half, upright: half };
}

/** The whole of every figure's way, these other points, and so many metres round them. */
export function everything(points, room = 0) {
  const ways = screen.placed.flatMap(({ trails }) => trails.flat());
  const subject = around([...ways, ...points], tallest());
  return { ...subject, across: subject.across + room, upright: subject.upright + room };
}
