// Drive the character with the keyboard.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { draft } from "./draft.js";
import * as messages from "./messages.js";
import { player } from "./player.js";
import { add, scaled, unit } from "./scene/algebra.js";
import { LiveClip } from "./scene/clips.js";
import { view } from "./scene/view.js";
import { loadStanding, screen } from "./screen.js";
import { accept, session, show, whileBusy } from "./session.js";

const [WALK, RUN] = [1.4, 3.5]; // Metres a second, at the mannequin's size.
const EXCHANGE_MILLISECONDS = 40;
const KEYS = {
  forward: ["KeyW", "ArrowUp"],
  back: ["KeyS", "ArrowDown"],
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  run: ["ShiftLeft", "ShiftRight"],
  strafe: ["KeyQ"],
};

class Driving {
  held = new Set();
  #clip = null;
  #playhead = 0;
  #facing = 0;
  #manner = "";

  uses(code) {
    return session.isDriving && Object.values(KEYS).flat().includes(code);
  }

  async start() {
    messages.clear();
    draft.set("drive.recording", undefined);
    const brief = draft.brief;
    const [standing] = await Promise.all([loadStanding(brief), call("start_drive", { brief })]);
    const clip = (this.#clip = standing.model.clip = new LiveClip());
    session.isDriving = true;
    show();
    this.#playhead = this.#facing = 0;
    this.takeManner();
    await screen.show([standing]);
    let last = performance.now();
    // The playhead waits for frames that are late.
    const liveClock = () => {
      const now = performance.now();
      this.#playhead = Math.min(this.#playhead + (now - last) / 1000, clip.end);
      last = now;
      return this.#playhead;
    };
    player.change({ liveClock });
    if (view.follows !== "body") view.follow("body");
    session.changed.send();
    try {
      while (clip === this.#clip) await this.#exchange(clip);
    } catch (failure) {
      if (clip === this.#clip) await this.stop().finally(() => messages.report(failure));
    }
  }

  stop() {
    if (!this.#clip) return Promise.resolve();
    this.#clip = null;
    this.held.clear();
    return whileBusy(() => this.#keep());
  }

  async #keep() {
    try {
      session.state = await call("stop_drive", { seconds: this.#playhead });
    } finally {
      session.isDriving = false;
      player.change({ liveClock: null });
      await accept(session.state);
      player.restart();
    }
  }

  /** Lay the typed words on top of the drive, and give the keys back to it. */
  takeManner() {
    if (!session.isDriving) return this.start();
    this.#manner = draft.get("drive.text")?.trim() ?? "";
    byId("scene").focus();
  }

  /** Directions are the camera's, as in a game. */
  #stick() {
    const pressed = (name) => Number(KEYS[name].some((code) => this.held.has(code)));
    const { right } = view.camera;
    const away = [right[2], 0, -right[0]];
    const way = unit(
      add(scaled(right, pressed("right") - pressed("left")), scaled(away, pressed("forward") - pressed("back"))),
    );
    const [x, , z] = scaled(way, pressed("run") ? RUN : WALK);
    if (!pressed("strafe") && (x || z)) this.#facing = (Math.atan2(x, z) * 180) / Math.PI;
    return { velocity: [x, z], facing: pressed("strafe") ? this.#facing : null };
  }

  async #exchange(clip) {
    const rest = new Promise((done) => setTimeout(done, EXCHANGE_MILLISECONDS));
    const reply = await call("drive", { playhead: this.#playhead, text: this.#manner, ...this.#stick() });
    clip.extend(reply);
    if (reply.refusal) messages.say(reply.refusal);
    await rest;
  }
}

export const driving = new Driving();
addEventListener("keyup", (event) => driving.held.delete(event.code));
addEventListener("blur", () => driving.held.clear());
