// Animations. A clip gives the value of any node's translation, rotation, scale or weights at a time.

function blend(from, to, share, path) {
  const isLongWay = path === "rotation" && from.reduce((sum, value, at) => sum + value * to[at], 0) < 0;
  return Array.from(from, (value, at) => value + share * ((isLongWay ? -to[at] : to[at]) - value));
}

/** One of the animations that OmniMotion wrote, whose keys are linear and evenly spaced. */
export class StoredClip {
  #curves = new Map();

  constructor(gltf, index) {
    const { channels, samplers } = gltf.json.animations[index];
    for (const { target, sampler } of channels) {
      const times = gltf.numbers(samplers[sampler].input);
      const curve = { keys: times.length, end: times.at(-1), values: gltf.numbers(samplers[sampler].output) };
      this.#curves.set(target.node, { ...this.#curves.get(target.node), [target.path]: curve });
    }
  }

  at(node, seconds) {
    const sampled = {};
    for (const [path, { keys, end, values }] of Object.entries(this.#curves.get(node) ?? {})) {
      const width = values.length / keys;
      const key = (number) => values.subarray(number * width, (number + 1) * width);
      const place = end ? Math.min(Math.max(seconds / end, 0), 1) * (keys - 1) : 0;
      sampled[path] = blend(key(Math.floor(place)), key(Math.ceil(place)), place % 1, path);
    }
    return sampled;
  }
}

const LIVE_FPS = 30;
const LIVE_FRAMES_HELD = 3 * LIVE_FPS;

/** Frames that arrive as a character is driven. */
export class LiveClip {
  #columns = new Map();
  #frames = [];
  #dropped = 0;

  get end() {
    return Math.max(this.#dropped + this.#frames.length - 1, 0) / LIVE_FPS;
  }

  extend({ nodes, frames }) {
    nodes.forEach((node, column) => this.#columns.set(node, column));
    this.#frames.push(...frames);
    this.#dropped += this.#frames.splice(0, this.#frames.length - LIVE_FRAMES_HELD).length;
  }

  at(node, seconds) {
    if (!this.#columns.has(node)) return {};
    const place = Math.min(Math.max(seconds * LIVE_FPS - this.#dropped, 0), this.#frames.length - 1);
    const [from, to] = [Math.floor(place), Math.ceil(place)].map(
      (frame) => this.#frames[frame][this.#columns.get(node)],
    );
    return {
      translation: blend(from.slice(0, 3), to.slice(0, 3), place % 1),
      rotation: blend(from.slice(3), to.slice(3), place % 1, "rotation"),
    };
  }
}
