// The scene: it draws when something has changed, and takes the pointer.

import { add, originOf } from "./algebra.js";
import { ANGLES, Camera } from "./camera.js";
import { movables, placeHandles } from "./handles.js";
import { Renderer } from "./renderer.js";
import { outline, ribbon, skeleton } from "./shapes.js";
import * as subjects from "./subjects.js";
import { byId, drag, signal } from "../dom.js";
import { draft } from "../draft.js";
import { addPathPoint, startPosition } from "../goals.js";
import { player } from "../player.js";
import { screen } from "../screen.js";
import { pick, session } from "../session.js";

const COLOURS = {
  trail: [0.3, 0.33, 0.4, 1],
  point: [0.1, 0.62, 0.6, 1],
  target: [0.9, 0.62, 0.08, 1],
  thing: [0.5, 0.45, 0.9, 1],
  bone: [0.84, 0.31, 0.1, 1],
};
const ROOM_FOR_A_PATH = 2;
const PANE_GAP_PIXELS = 3;
const SLOW_FRAME_MILLISECONDS = 40;
const GIVING_WAY_MILLISECONDS = 700;
const ZOOM_A_PIXEL = 0.0012;

class View {
  /** That of the take that is picked. */
  camera = new Camera();
  /** Each `entry` of the screen with its `camera`. Variations go their own ways, so each has a part of the canvas. */
  panes = [];
  changed = signal();
  drawn = signal();
  /** What the camera goes with: "body", "face", or null if it stays. */
  follows = "body";
  isPlacingPath = false;
  /** The camera must not move under a handle that is being dragged. */
  isHeld = false;
  #canvas = byId("scene");
  #renderer = null;
  #isDue = false;
  #askedAt = 0;
  #drafted = "";

  start() {
    this.#makeRenderer();
    screen.prepare = (models) => this.#renderer?.prepare(models);
    screen.changed.listen(() => this.#renderer?.keepOnly(screen.placed.map(({ model }) => model)));
    for (const source of [screen, player, this]) source.changed.listen(() => this.redraw());
    draft.changed.listen(() => this.#redrawIfMoved());
    session.changed.listen(() => player.isPlaying && !session.pending && !session.waits && this.redraw());
    new ResizeObserver(() => this.redraw()).observe(this.#canvas);
    const listen = (kind, listener) => this.#canvas.addEventListener(kind, listener, { passive: false });
    listen("pointerdown", (event) => this.#press(event));
    listen("wheel", (event) => this.#zoom(event));
    listen("contextmenu", (event) => event.preventDefault());
    listen("webglcontextlost", (event) => event.preventDefault()); // Or else the browser would never restore it.
    listen("webglcontextrestored", () => this.#makeRenderer());
  }

  redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#askedAt = performance.now();
    requestAnimationFrame(() => this.#draw());
  }

  pixelOf({ clientX, clientY }) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  follow(part) {
    if (part) this.camera.reset(part === "face" ? ANGLES.front : ANGLES.usual);
    this.#change({ follows: part, isPlacingPath: false });
  }

  lookFrom(angle) {
    this.camera.reset(ANGLES[angle]);
    this.#change({});
  }

  frameAll(room = 0) {
    this.camera.reset([this.camera.yaw, Math.max(this.camera.pitch, room ? ANGLES.above[1] : 0)]);
    this.camera.subject = subjects.everything(
      movables().map(({ place }) => place),
      room,
    );
    this.#change({ follows: null });
  }

  /** While a path is placed, the camera stands back and stays, so that the floor does not move between clicks. */
  placePath(isPlacingPath) {
    if (isPlacingPath) this.frameAll(ROOM_FOR_A_PATH * screen.figure.size);
    else this.follow("body");
    this.#change({ isPlacingPath });
  }

  /** Most typing changes nothing in the scene, and without a graphics card a frame is slow. */
  #redrawIfMoved() {
    const drafted = JSON.stringify([draft.member, movables(), draft.get("request.scene")]);
    if (drafted !== this.#drafted) this.redraw();
    this.#drafted = drafted;
  }

  #change(settings) {
    Object.assign(this, settings);
    this.#canvas.classList.toggle("placing", this.isPlacingPath);
    this.changed.send();
  }

  async #makeRenderer() {
    const gl = this.#canvas.getContext("webgl2", { alpha: false, stencil: true });
    byId("no-graphics").hidden = Boolean(gl);
    if (!gl) return;
    this.#renderer = new Renderer(gl);
    await this.#renderer.prepare(screen.placed.map(({ model }) => model));
    this.redraw();
  }

  #press(start) {
    const pans = start.button !== 0 || start.shiftKey;
    const move = (_, right, down) => {
      this.camera[pans ? "pan" : "orbit"](right, down);
      this.redraw();
    };
    drag(start, move, (hasMoved, event) => {
      if (!hasMoved && !pans) this.#click(this.pixelOf(event));
    });
  }

  #click(pixel) {
    const pane = this.panes.find(({ camera }) => camera.covers(pixel));
    if (!pane) return;
    if (!this.isPlacingPath) return pane.entry === screen.picked || pick(pane.entry.facts.number);
    const place = pane.camera.pick(pixel, [0, 0, 0], [0, 1, 0]);
    if (place) addPathPoint(place);
  }

  #zoom(event) {
    event.preventDefault();
    this.camera.dolly(Math.exp(event.deltaY * ZOOM_A_PIXEL));
    this.redraw();
  }

  #draw() {
    this.#isDue = false;
    if (!screen.picked) return;
    player.tick();
    const seconds = player.seconds;
    this.panes = screen.placed.map((entry, at) => ({ entry, camera: this.#aimedAt(entry, at, seconds) }));
    this.#renderer?.clear();
    for (const { entry, camera } of this.panes) {
      const shapes = [...guides(entry), ...bareSkeletons(entry, seconds)];
      this.#renderer?.draw(camera, entry, seconds, shapes);
    }
    placeHandles(this, seconds);
    this.drawn.send(seconds);
    if (player.isPlaying || player.liveClock) this.#drawNext();
  }

  #aimedAt(entry, at, seconds) {
    const camera = entry === screen.picked ? this.camera : this.camera.copy();
    const targets = movables()
      .filter(({ kind }) => kind === "target")
      .map(({ place }) => place);
    if (this.follows && !(this.isHeld && camera === this.camera))
      camera.subject = (this.follows === "face" ? subjects.face : subjects.bodies)(entry, seconds, targets);
    camera.aim(this.#boxOfPane(at));
    return camera;
  }

  /** Lone figures stand in a row. A cast needs more width, so those are two by two. */
  #boxOfPane(at) {
    const count = screen.placed.length;
    const columns = screen.picked.facts.figures.length > 1 ? Math.min(count, 2) : count;
    const across = (this.#canvas.clientWidth + PANE_GAP_PIXELS) / columns;
    const down = (this.#canvas.clientHeight + PANE_GAP_PIXELS) / Math.ceil(count / columns);
    return {
      left: (at % columns) * across,
      top: Math.floor(at / columns) * down,
      width: across - PANE_GAP_PIXELS,
      height: down - PANE_GAP_PIXELS,
    };
  }

  /** Without a graphics card, drawing takes the cores from the model. So slow playback gives way while a take is made. */
  #drawNext() {
    const isSlow = performance.now() - this.#askedAt > SLOW_FRAME_MILLISECONDS;
    if (isSlow && (session.pending || session.waits)) setTimeout(() => this.redraw(), GIVING_WAY_MILLISECONDS);
    else this.redraw();
  }
}

function guides({ trails }) {
  const size = screen.figure.size;
  const of = (kind) => movables().filter((movable) => movable.kind === kind);
  const points = of("point");
  const setOff = points[0]?.time > 0 ? [add(startPosition(), screen.shiftAt(0))] : [];
  const box = ({ path, place }) =>
    outline(place, draft.get(`${path}.size`) ?? [0, 0, 0], draft.get(`${path}.heading`) ?? 0);
  return [
    { colour: COLOURS.trail, corners: trails.flatMap((trail) => ribbon(trail, 0.025 * size, 0)) },
    {
      colour: COLOURS.point,
      corners: ribbon([...setOff, ...points.map(({ place }) => place)], 0.035 * size, 0.004),
    },
    {
      colour: COLOURS.target,
      corners: of("target").flatMap(({ place }) => [place, [place[0], 0, place[2]]]),
      areLines: true,
    },
    { colour: COLOURS.thing, corners: of("thing").flatMap(box), areLines: true },
  ].filter(({ corners }) => corners.length);
}

/** A character with no mesh that can be read shows its bones. */
function bareSkeletons({ model, facts, channels }, seconds) {
  const world = model.pose(seconds);
  return facts.figures
    .filter(({ joints }) => !model.hasMeshOn(joints.pelvis))
    .map(({ joints, size }) => {
      const places = Object.entries(joints).map(([joint, node]) => [joint, originOf(world(node))]);
      return { colour: COLOURS.bone, channels, corners: skeleton(Object.fromEntries(places), size), isUnlit: false };
    });
}

export const view = new View();
