// A camera that orbits a subject, and goes with it.

import { add, clamp, cross, dot, multiply, scaled, subtract, transformed, unit } from "./algebra.js";

const HALF_VIEW_TANGENT = 0.3;
const RADIANS_A_PIXEL = 0.007;
const PITCHES = [-0.1, 1.55];
const ZOOMS = [0.05, 100];
export const ANGLES = {
  usual: [0.6, 0.2],
  front: [0, 0.06],
  side: [Math.PI / 2, 0.06],
  top: [0, PITCHES[1]],
  above: [0.6, 0.75],
};

export class Camera {
  /** It looks at the `centre`, and keeps the `points` in view with so many metres `across` and `upright` to spare. */
  subject = { centre: [0, 1, 0], points: [[0, 1, 0]], across: 1, upright: 1 };

  constructor() {
    this.reset();
  }

  reset([yaw, pitch] = ANGLES.usual) {
    Object.assign(this, { yaw, pitch, zoom: 1, shift: [0, 0, 0] });
  }

  orbit(right, down) {
    this.yaw -= right * RADIANS_A_PIXEL;
    this.pitch = clamp(this.pitch + down * RADIANS_A_PIXEL, ...PITCHES);
  }

  pan(right, down) {
    const metresAPixel = (2 * HALF_VIEW_TANGENT * this.distance) / this.height;
    this.shift = add(this.shift, scaled(subtract(scaled(this.up, down), scaled(this.right, right)), metresAPixel));
  }

  dolly(factor) {
    this.zoom = clamp(this.zoom * factor, ...ZOOMS);
  }

  /** Another that looks from the same side. */
  copy() {
    return Object.assign(new Camera(), this);
  }

  /** Work out the view, for a picture that fills this part of the canvas. */
  aim({ left, top, width, height }) {
    Object.assign(this, { left, top, width, height });
    const aspect = width / height;
    const { centre, points, across, upright } = this.subject;
    const back = [
      Math.sin(this.yaw) * Math.cos(this.pitch),
      Math.sin(this.pitch),
      Math.cos(this.yaw) * Math.cos(this.pitch),
    ];
    const right = unit(cross([0, 1, 0], back));
    const up = cross(back, right);
    const toFit = (offset) => {
      const half = Math.max(Math.abs(dot(offset, up)) + upright, (Math.abs(dot(offset, right)) + across) / aspect);
      return half / HALF_VIEW_TANGENT + dot(offset, back);
    };
    const distance = this.zoom * Math.max(...points.map((point) => toFit(subtract(point, centre))));
    const target = add(centre, this.shift);
    const eye = add(target, scaled(back, distance));
    const axes = [right, up, back];
    const view = [
      ...[0, 1, 2].flatMap((row) => [...axes.map((axis) => axis[row]), 0]),
      ...axes.map((axis) => -dot(axis, eye)),
      1,
    ];
    const [near, focal] = [distance / 30, 1 / HALF_VIEW_TANGENT];
    const lens = [focal / aspect, 0, 0, 0, 0, focal, 0, 0, 0, 0, -1, -1, 0, 0, -2 * near, 0];
    Object.assign(this, { distance, back, right, up, target, eye, toScreen: multiply(lens, view) });
  }

  /** A point's place on the canvas, in pixels, or null if it is behind the camera. */
  project(point) {
    const [x, y, , w] = transformed(this.toScreen, point);
    return w > 0 ? [this.left + ((1 + x / w) * this.width) / 2, this.top + ((1 - y / w) * this.height) / 2] : null;
  }

  covers([x, y]) {
    return x > this.left && x < this.left + this.width && y > this.top && y < this.top + this.height;
  }

  /** Where a pixel's ray meets a plane, or null if it never does. */
  pick([x, y], onPlane, normal) {
    const tangentAPixel = (2 * HALF_VIEW_TANGENT) / this.height;
    const [middleX, middleY] = [this.left + this.width / 2, this.top + this.height / 2];
    const across = add(scaled(this.right, x - middleX), scaled(this.up, middleY - y));
    const ray = subtract(scaled(across, tangentAPixel), this.back);
    const reach = dot(subtract(onPlane, this.eye), normal) / dot(ray, normal);
    return reach > 0 && reach < 20 * this.distance ? add(this.eye, scaled(ray, reach)) : null;
  }
}
