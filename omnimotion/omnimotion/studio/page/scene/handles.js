// The numbered handles that lie over the scene: goals, things, and the labels of variations.

import { add, subtract } from "./algebra.js";
import { button, byId, drag, rebuild } from "../dom.js";
import { draft } from "../draft.js";
import { goals, rounded } from "../goals.js";
import { screen } from "../screen.js";
import { pick, session } from "../session.js";

const NUDGES = {
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
  ArrowUp: [0, 0, -1],
  ArrowDown: [0, 0, 1],
  PageUp: [0, 1, 0],
  PageDown: [0, -1, 0],
};
const NUDGE_METRES = 0.05;

/** Everything that can be dragged, each with the `place` where it is drawn. */
export function movables() {
  if (session.isDriving || draft.get("kind") !== "clip") return [];
  const things = draft.list("request.scene.things").map(({ name, position }, index) => {
    return {
      path: `request.scene.things.${index}`,
      kind: "thing",
      name: `Thing ${index + 1}`,
      label: name ?? "",
      position,
    };
  });
  const starts = draft.list("request.cast").map(({ name, start }, index) => {
    return {
      path: `request.cast.${index}.start`,
      kind: "start",
      name: `Start ${index + 1}`,
      label: name ?? "",
      position: start?.position ?? [0, 0, 0],
    };
  });
  const placed = [...goals(), ...things, ...starts].filter(({ position }) => position?.length === 3);
  return placed.map((movable) => ({ ...movable, place: add(movable.position, screen.shiftAt(movable.time ?? 0)) }));
}

function moveTo({ path, kind }, position) {
  const [x, y, z] = position.map((value) => rounded(value));
  if (kind === "point") draft.set(path, { ...draft.get(path), x, z });
  else draft.set(`${path}.position`, [x, y, z]);
}

const current = (path) => movables().find((movable) => movable.path === path);

/** A target moves across the picture, and the others over the floor. */
function grab(start, path, view) {
  const movable = current(path);
  const normal = movable.kind === "target" ? view.camera.back : [0, 1, 0];
  const under = (event) => view.camera.pick(view.pixelOf(event), movable.place, normal);
  const grabbed = under(start);
  const move = (event) =>
    grabbed && under(event) && moveTo(movable, add(movable.position, subtract(under(event), grabbed)));
  view.isHeld = true;
  drag(start, move, (hasMoved) => {
    view.isHeld = false;
    if (hasMoved) draft.commit();
  });
}

function handle({ path, kind, name, label }, view) {
  const keydown = (event) => {
    const nudge = NUDGES[event.key];
    if (nudge)
      moveTo(
        current(path),
        add(
          current(path).position,
          nudge.map((steps) => steps * NUDGE_METRES),
        ),
      );
    else if (["Delete", "Backspace"].includes(event.key) && kind !== "start") draft.remove(path);
    else return;
    event.preventDefault();
  };
  const keyup = (event) => event.key in NUDGES && draft.commit();
  const pointerdown = (event) => grab(event, path, view);
  return button(label, undefined, {
    class: `handle ${kind}`,
    "aria-label": `${name} in the scene`,
    title: name,
    pointerdown,
    keydown,
    keyup,
  });
}

function variations(seconds) {
  if (screen.placed.length < 2) return [];
  return screen.placed.map(({ facts, model, offset, height }) => {
    const [x, , z] = add(offset, model.position(facts.figures[0].joints.pelvis, seconds));
    return { number: facts.number, isPicked: facts === screen.take, place: [x, 1.12 * height, z] };
  });
}

export function placeHandles(view, seconds) {
  const [moving, labels] = [movables(), variations(seconds)];
  const shape = [
    moving.map(({ path, label }) => [path, label]),
    labels.map(({ number, isPicked }) => [number, isPicked]),
  ];
  const label = ({ number, isPicked }) =>
    button(`Take ${number}`, () => pick(number), { class: "handle variation", "aria-pressed": String(isPicked) });
  rebuild(byId("handles"), shape, () => [moving.map((movable) => handle(movable, view)), labels.map(label)]);
  [...moving, ...labels].forEach(({ place }, at) => {
    const [x, y] = view.camera.project(place) ?? [-1, -1];
    const control = byId("handles").children[at];
    control.hidden = !(x > 0 && x < view.camera.width && y > 0 && y < view.camera.height);
    control.style.translate = `calc(${x}px - 50%) calc(${y}px - 50%)`;
  });
}
