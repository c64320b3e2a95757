// A GLB as a tree of nodes that can be posed, and the pieces of mesh that hang on it.

import { IDENTITY, compose, multiply, originOf, transformed } from "./algebra.js";
import { StoredClip } from "./clips.js";
import { Gltf } from "./gltf.js";
import { materialOf } from "./materials.js";

const TRIANGLES = 4;
const HEIGHT_SAMPLES = 400;

export class Model {
  #parents = new Map();
  #turn;

  /** `turn` takes the file's axes to those of the goals. */
  constructor(buffer, turn) {
    this.gltf = new Gltf(buffer);
    this.nodes = this.gltf.json.nodes;
    this.nodes.forEach((node, index) => node.children?.forEach((child) => this.#parents.set(child, index)));
    this.#turn = compose({ rotation: turn });
    this.meshes = this.#sceneNodes().flatMap((node) => this.#meshesOn(node));
    this.play(0);
  }

  play(clipIndex) {
    this.clip = new StoredClip(this.gltf, clipIndex);
  }

  /** A function that gives any node's world matrix at a time, and works each out once. */
  pose(seconds) {
    const known = new Map();
    const world = (index) => {
      if (!known.has(index)) {
        const node = this.nodes[index];
        const local = node.matrix ?? compose({ ...node, ...this.clip.at(index, seconds) });
        known.set(index, multiply(this.#parents.has(index) ? world(this.#parents.get(index)) : this.#turn, local));
      }
      return known.get(index);
    };
    return world;
  }

  position(node, seconds) {
    return originOf(this.pose(seconds)(node));
  }

  /** The matrices that carry a mesh's vertices: one for each joint of its skin, or else its node's. */
  bones(mesh, world) {
    const skin = this.gltf.json.skins?.[this.nodes[mesh.node].skin];
    if (!skin || !mesh.isSkinned) return [world(mesh.node)];
    const unbind = "inverseBindMatrices" in skin && this.gltf.numbers(skin.inverseBindMatrices);
    return skin.joints.map((joint, at) =>
      multiply(world(joint), unbind ? unbind.subarray(16 * at, 16 * at + 16) : IDENTITY),
    );
  }

  shapeWeights(mesh, seconds) {
    const node = this.nodes[mesh.node];
    return this.clip.at(mesh.node, seconds).weights ?? node.weights ?? this.gltf.json.meshes[node.mesh].weights ?? [];
  }

  /** A mesh's vertices with its blend shapes. Most shapes move few vertices, so only those are kept. */
  shaped(mesh, weights) {
    const positions = this.gltf.numbers(mesh.attributes.POSITION).slice();
    mesh.targets.forEach((target, number) => {
      if (!weights[number] || !("POSITION" in target)) return;
      const { places, offsets } = (target.moving ??= movingPart(this.gltf.readOnce(target.POSITION)));
      for (let at = 0; at < places.length; at++) positions[places[at]] += weights[number] * offsets[at];
    });
    return positions;
  }

  /** How high its skin reaches at the start, from a sample of the vertices. */
  top() {
    const world = this.pose(0);
    let top = 0;
    for (const mesh of this.meshes.filter(({ isSkinned }) => isSkinned)) {
      const bones = this.bones(mesh, world);
      const [positions, joints, weights] = ["POSITION", "JOINTS_0", "WEIGHTS_0"].map((name) =>
        this.gltf.numbers(mesh.attributes[name]),
      );
      const count = positions.length / 3;
      for (let vertex = 0; vertex < count; vertex += Math.ceil(count / HEIGHT_SAMPLES)) {
        const shares = weights.subarray(4 * vertex, 4 * vertex + 4);
        const bone = bones[joints[4 * vertex + shares.indexOf(Math.max(...shares))]] ?? bones[0];
        top = Math.max(top, transformed(bone, positions.subarray(3 * vertex))[1]);
      }
    }
    return top;
  }

  /** Whether some mesh goes with a node, or with one below it. */
  hasMeshOn(ancestor) {
    const isBelow = (node) => node !== undefined && (node === ancestor || isBelow(this.#parents.get(node)));
    const carriers = ({ node, isSkinned }) => (isSkinned ? this.gltf.json.skins[this.nodes[node].skin].joints : [node]);
    return this.meshes.some((mesh) => carriers(mesh).some(isBelow));
  }

  #sceneNodes() {
    const { scenes, scene = 0 } = this.gltf.json;
    const withChildren = (node) => [node, ...(this.nodes[node].children ?? []).flatMap(withChildren)];
    return scenes?.[scene]?.nodes?.flatMap(withChildren) ?? [...this.nodes.keys()];
  }

  /** Primitives that share their vertices are parts of one mesh. Those that are packed with Draco have none to read. */
  #meshesOn(node) {
    const meshes = new Map();
    for (const primitive of this.gltf.json.meshes?.[this.nodes[node].mesh]?.primitives ?? []) {
      const { attributes, targets = [], indices, mode = TRIANGLES } = primitive;
      if (!("POSITION" in attributes) || primitive.extensions?.KHR_draco_mesh_compression) continue;
      const key = JSON.stringify([attributes, targets]);
      const isSkinned = "skin" in this.nodes[node] && "WEIGHTS_0" in attributes;
      const isScenery = this.nodes[node].extras?.kind === "obstacle";
      if (!meshes.has(key)) meshes.set(key, { node, attributes, targets, isSkinned, isScenery, parts: [] });
      meshes.get(key).parts.push({ indices, mode, material: materialOf(this.gltf, primitive.material) });
    }
    return [...meshes.values()];
  }
}

function movingPart(offsets) {
  const places = [];
  offsets.forEach((offset, place) => offset && places.push(place));
  return { places, offsets: places.map((place) => offsets[place]) };
}
