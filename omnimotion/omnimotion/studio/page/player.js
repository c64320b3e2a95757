// The playhead. While there is sound, it is wherever the loudspeaker has got to, so the two cannot drift apart.

import { signal } from "./dom.js";
import { screen } from "./screen.js";

const START_SECONDS = 0.03; // Sound is started a little ahead, so that its start is known to the sample.

class Player {
  changed = signal();
  isPlaying = false;
  repeats = true;
  speed = 1;
  /** The decoded sound of the picked take, if it has any. */
  sound = null;
  /** Gives the playhead of a figure that is being driven. */
  liveClock = null;
  #from = 0;
  #began = 0;
  #context = null;
  #source = null;
  #encoded = null;

  get seconds() {
    if (this.liveClock) return this.liveClock();
    if (!this.isPlaying) return Math.min(this.#from, screen.seconds);
    const seconds = this.#from + Math.max(this.#clock() - this.#began, 0) * this.speed;
    return this.repeats && screen.seconds ? seconds % screen.seconds : Math.min(seconds, screen.seconds);
  }

  play() {
    const isAtEnd = this.seconds >= screen.seconds - 0.5 / screen.fps;
    this.#go(isAtEnd ? 0 : this.seconds, Boolean(screen.take));
  }

  pause() {
    this.seek(this.seconds);
  }

  toggle() {
    if (this.isPlaying) this.pause();
    else this.play();
  }

  /** Stop on the nearest frame. */
  seek(seconds) {
    this.#go(Math.min(Math.max(Math.round(seconds * screen.fps) / screen.fps, 0), screen.seconds), false);
  }

  /** From the start. It does not begin by itself for one who has asked their system for less motion. */
  restart() {
    this.#go(0, Boolean(screen.take) && (this.isPlaying || !matchMedia("(prefers-reduced-motion)").matches));
  }

  change(settings) {
    const seconds = this.seconds;
    Object.assign(this, settings);
    this.#go(seconds, this.isPlaying);
  }

  /** Call it in each frame. */
  tick() {
    if (this.isPlaying && !this.repeats && this.seconds >= screen.seconds) this.pause();
  }

  /** A browser allows sound only after a click or a key. */
  wake() {
    if (this.#context?.state === "suspended") this.#context.resume();
  }

  async hear(encoded) {
    if (encoded === this.#encoded) return;
    this.#encoded = encoded;
    this.change({ sound: null });
    if (!encoded) return;
    if (!this.#context) {
      this.#context = new AudioContext();
      this.#context.addEventListener("statechange", () => this.change({}));
    }
    const sound = await this.#context.decodeAudioData(encoded.slice(0));
    if (encoded === this.#encoded) this.change({ sound });
  }

  #clock() {
    if (!this.#source) return performance.now() / 1000;
    const { contextTime, performanceTime } = this.#context.getOutputTimestamp();
    return performanceTime ? contextTime + (performance.now() - performanceTime) / 1000 : 0;
  }

  #go(seconds, isPlaying) {
    this.#source?.stop();
    this.#source = null;
    this.#from = seconds;
    this.isPlaying = isPlaying;
    this.#began = this.#clock();
    if (isPlaying && this.sound && this.#context.state === "running") {
      this.#source = new AudioBufferSourceNode(this.#context, {
        buffer: this.sound,
        loop: this.repeats,
        playbackRate: this.speed,
      });
      this.#source.connect(this.#context.destination);
      this.#began = this.#context.currentTime + START_SECONDS;
      this.#source.start(this.#began, seconds);
    }
    this.changed.send();
  }
}

export const player = new Player();
screen.changed.listen(() => player.hear(screen.picked.sound ?? null));
for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => player.wake(), true);
