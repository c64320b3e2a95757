// The draft's goals: adding them, and listing them for the scene and the timeline.

import { draft } from "./draft.js";
import { player } from "./player.js";
import { add, length, subtract } from "./scene/algebra.js";
import { screen } from "./screen.js";

const WALKING_SPEED = 1.1; // Metres a second, at the mannequin's size.
const SHORTEST_LEG_SECONDS = 1;
const PROMPT_SECONDS = 5;
export const LIMBS = {
  left_wrist: "Left hand",
  right_wrist: "Right hand",
  left_ankle: "Left foot",
  right_ankle: "Right foot",
  head: "Head",
  pelvis: "Hips",
};

export const rounded = (value, steps = 100) => Math.round(value * steps) / steps + 0;

/** Points are numbered in the order in which they are walked. */
export function pathNumber(index) {
  const points = draft.list(draft.own("path"));
  return 1 + [...points.keys()].sort((a, b) => (points[a].time ?? 0) - (points[b].time ?? 0)).indexOf(index);
}

/** Each goal's `path` in the draft, `kind`, `name`, `label`, `time` and `position`. */
export function goals() {
  if (draft.get("kind") !== "clip") return [];
  const points = draft.list(draft.own("path")).map(({ time = 0, x = 0, z = 0 }, index) => {
    const number = pathNumber(index);
    return {
      path: draft.own(`path.${index}`),
      kind: "point",
      name: `Path point ${number}`,
      label: `${number}`,
      time,
      position: [x, 0, z],
    };
  });
  const targets = draft.list(draft.own("targets")).map(({ time = 0, until, position }, index) => {
    return {
      path: draft.own(`targets.${index}`),
      kind: "target",
      name: `Target ${index + 1}`,
      label: `${index + 1}`,
      time,
      until,
      position,
    };
  });
  return [...points.sort((a, b) => a.time - b.time), ...targets];
}

/** A goal must not lie past a length that was given. */
export function makeRoomFor(seconds) {
  const total = draft.get("request.seconds");
  const prompts = draft.list(draft.own("timeline"));
  const given = prompts.reduce((sum, prompt) => sum + (prompt.seconds ?? NaN), 0);
  if (total < seconds) draft.set("request.seconds", seconds);
  else if (total === undefined && prompts.length && given < seconds) {
    draft.set(
      draft.own(`timeline.${prompts.length - 1}.seconds`),
      rounded(prompts.at(-1).seconds + seconds - given + 0.005),
    );
  }
}

/** Where the body sets off. One of a cast who has no start is wherever the stage put them. */
export function startPosition() {
  const isStaged = draft.hasCast && screen.picked;
  const [x, , z] = isStaged ? screen.picked.model.position(screen.figure.joints.pelvis, 0) : [0, 0, 0];
  return draft.get(draft.own("start.position")) ?? [x, 0, z];
}

const lastPoint = () => goals().findLast(({ kind }) => kind === "point") ?? { time: 0, position: startPosition() };

/** It is reached after the last one, at a walking pace. With no place, it is a few steps on. */
export function addPathPoint(place) {
  const last = lastPoint();
  const size = screen.figure?.size ?? 1;
  const [x, , z] = place ? subtract(place, screen.shiftAt(last.time)) : add(last.position, [0, 0, 2 * size]);
  const metres = length(subtract([x, last.position[1], z], last.position));
  const time = rounded(last.time + Math.max(metres / (WALKING_SPEED * size), SHORTEST_LEG_SECONDS), 10);
  makeRoomFor(time);
  draft.append(draft.own("path"), { time, x: rounded(x), z: rounded(z) });
  draft.commit();
}

/** It begins where the limb is at the playhead, so nothing moves until it does. */
export function addTarget(joint) {
  player.pause();
  const taken = goals()
    .filter(({ path }) => draft.get(`${path}.joint`) === joint)
    .map(({ time }) => time);
  const seconds = screen.take?.seconds ?? PROMPT_SECONDS;
  const moments = [player.seconds, ...[0.5, 0.75, 0.25, 0.9].map((share) => share * seconds)].map((time) =>
    rounded(time),
  );
  const time = moments.find((moment) => moment > 0 && !taken.includes(moment)) ?? moments[0];
  player.seek(time);
  const { model } = screen.picked;
  const { joints } = screen.figure;
  const position = subtract(model.position(joints[joint] ?? joints.pelvis, time), screen.shiftAt(time));
  draft.append(draft.own("targets"), { time, joint, position: position.map((value) => rounded(value)) });
  draft.commit();
}
