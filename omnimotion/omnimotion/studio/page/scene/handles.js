// The numbered handles that lie over the scene: goals, things, and the labels over heads.

import { add, scaled, subtract } from "./algebra.js";
import { removeThing } from "../names.js";
import { button, byId, drag, rebuild } from "../dom.js";
import { draft } from "../draft.js";
import { goals, rounded, startPosition } from "../goals.js";
import { carrier } from "../resting.js";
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
const LABEL_METRES = 0.4; // Above the head's joint, at the mannequin's size.
const NUDGE_METRES = 0.05;

function starts() {
  if (!draft.hasCast || !screen.picked) return [];
  return [{ path: draft.own("start"), kind: "start", name: "Start", label: "start", position: startPosition() }];
}

/** Everything that can be dragged, each with the `place` where it is drawn. */
export function movables() {
  if (session.isDriving || draft.get("kind") !== "clip") return [];
  const things = draft.list("request.scene.things").map(({ name, position }, index) => {
    return {
      path: `request.scene.things.${index}`,
      kind: "thing",
      name: name ?? `Thing ${index + 1}`,
      label: name ?? "",
      position,
    };
  });
  const gazes = draft.list(draft.own("look")).map(({ time, position }, index) => {
    return { path: draft.own(`look.${index}`), kind: "gaze", name: `Gaze ${index + 1}`, label: "gaze", time, position };
  });
  const placed = [...goals(), ...things, ...gazes, ...starts()].filter(({ position }) => position?.length === 3);
  return placed.map((movable) => ({ ...movable, place: add(movable.position, screen.shiftAt(movable.time ?? 0)) }));
}

/** A function that moves it to a position. */
function moverOf({ path, kind }) {
  if (kind === "thing") return carrier(path);
  return (position) => {
    const [x, y, z] = position.map((value) => rounded(value));
    if (kind === "point") draft.set(path, { ...draft.get(path), x, z });
    else draft.set(`${path}.position`, [x, y, z]);
  };
}

const current = (path) => movables().find((movable) => movable.path === path);

/** A target moves across the picture, and the others over the floor. */
function grab(start, path, view) {
  const movable = current(path);
  const normal = ["target", "gaze"].includes(movable.kind) ? view.camera.back : [0, 1, 0];
  const under = (event) => view.camera.pick(view.pixelOf(event), movable.place, normal);
  const grabbed = under(start);
  const moveTo = moverOf(movable);
  const move = (event) => grabbed && under(event) && moveTo(add(movable.position, subtract(under(event), grabbed)));
  view.isHeld = true;
  drag(start, move, (hasMoved) => {
    view.isHeld = false;
    if (hasMoved) draft.commit();
  });
}

function handle({ path, kind, name, label }, view) {
  const keydown = (event) => {
    const nudge = NUDGES[event.key];
    const isDelete = ["Delete", "Backspace"].includes(event.key);
    if (nudge) moverOf(current(path))(add(current(path).position, scaled(nudge, NUDGE_METRES)));
    else if (isDelete && kind === "thing") removeThing(path);
    else if (isDelete && kind !== "start") draft.remove(path);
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

/** The labels over the heads of variations, or else of a cast. A click chooses among them. */
function labels(panes, seconds) {
  const over = ({ model }, { joints, size }) =>
    add([0, LABEL_METRES * size, 0], model.position(joints.head ?? joints.pelvis, seconds));
  if (panes.length > 1) {
    return panes.map(({ entry, camera }) => {
      const { number, figures } = entry.facts;
      return {
        text: `Take ${number}`,
        isChosen: entry === screen.picked,
        choose: () => pick(number),
        place: over(entry, figures[0]),
        camera,
      };
    });
  }
  const named = screen.picked.facts.figures.filter(({ name }) => name);
  return named.map((figure, index) => {
    return {
      text: figure.name,
      isChosen: figure === screen.figure,
      choose: () => (draft.member = index),
      place: over(screen.picked, figure),
    };
  });
}

export function placeHandles(view, seconds) {
  const moving = movables();
  const overHeads = labels(view.panes, seconds);
  const shape = [
    moving.map(({ path, label }) => [path, label]),
    overHeads.map(({ text, isChosen }) => [text, isChosen]),
  ];
  const label = ({ text, isChosen, choose }) =>
    button(text, choose, { class: "handle label", "aria-pressed": String(isChosen) });
  rebuild(byId("handles"), shape, () => [moving.map((movable) => handle(movable, view)), overHeads.map(label)]);
  [...moving, ...overHeads].forEach(({ place, camera = view.camera }, at) => {
    const [x, y] = camera.project(place) ?? [-1, -1];
    const control = byId("handles").children[at];
    control.hidden = !camera.covers([x, y]);
    control.style.translate = `calc(${x}px - 50%) calc(${y}px - 50%)`;
  });
}
