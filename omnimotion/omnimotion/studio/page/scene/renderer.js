// Draw posed models on a floor with WebGL 2.

import { IDENTITY, add, dot, scaled, unit } from "./algebra.js";
import { PLAIN, Textures } from "./materials.js";
import { ATTRIBUTES, programs } from "./shaders.js";

const BACKDROP = [0.135, 0.147, 0.175];
const FLOOR_DISTANCES = 3.5; // The floor fades out at so many times the camera's distance.
const MOST_PIXEL_RATIO = 2;
const CUTAWAY_METRES = 0.9;
const UNITS = { bones: 0, colourMap: 1, normalMap: 2, emissionMap: 3 };
const SLANT = [0.3, 0.35]; // Of the shadows: x and z for each metre of height.
const ONTO_FLOOR = [1, 0, 0, 0, -SLANT[0], 0, -SLANT[1], 0, 0, 0, 1, 0, 0, 0, 0, 1];

export class Renderer {
  #gl;
  #programs;
  #textures;
  #bones;
  #loose;
  #uploaded = new Map();

  constructor(gl) {
    this.#gl = gl;
    this.#programs = programs(gl);
    this.#textures = new Textures(gl);
    this.#bones = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, this.#bones);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
      gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
    this.#loose = { vertexArray: gl.createVertexArray(), buffer: gl.createBuffer() };
    gl.vertexAttrib4f(ATTRIBUTES.indexOf("COLOR_0"), 1, 1, 1, 1);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.stencilFunc(gl.EQUAL, 0, 0xff);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.INCR);
  }

  prepare(models) {
    return this.#textures.load(imagesOf(models));
  }

  /** Free what other models hold on the graphics card. */
  keepOnly(models) {
    const wanted = new Set(models.flatMap((model) => model.meshes));
    for (const [mesh, { vertexArray, buffers }] of this.#uploaded) {
      if (wanted.has(mesh)) continue;
      buffers.forEach((buffer) => this.#gl.deleteBuffer(buffer));
      this.#gl.deleteVertexArray(vertexArray);
      this.#uploaded.delete(mesh);
    }
    this.#textures.keepOnly(imagesOf(models));
  }

  clear() {
    const gl = this.#gl;
    const [width, height] = [gl.canvas.clientWidth, gl.canvas.clientHeight].map(inDevicePixels);
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.clearColor(...BACKDROP, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
  }

  /** Draw one of the screen's takes in the camera's part of the canvas. `shapes` holds loose triangles and lines. */
  draw(camera, entry, seconds, shapes) {
    const gl = this.#gl;
    const { surface, shadow, floor } = this.#programs;
    const posed = this.#posed(entry, seconds);
    const keyLight = unit(add(add(scaled(camera.right, -0.55), scaled(camera.back, 0.6)), [0, 0.7, 0]));
    const common = {
      ...UNITS,
      toScreen: camera.toScreen,
      eye: camera.eye,
      target: camera.target,
      cutaway: cutaway(camera),
      keyLight,
    };
    const bottom = gl.canvas.clientHeight - camera.top - camera.height;
    gl.viewport(...[camera.left, bottom, camera.width, camera.height].map(inDevicePixels));
    gl.disable(gl.DEPTH_TEST);
    gl.disable(gl.BLEND);
    gl.bindVertexArray(null);
    floor.use({
      ...common,
      centre: camera.target,
      radius: FLOOR_DISTANCES * Math.max(camera.distance, 2),
      backdrop: BACKDROP,
    });
    gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);

    gl.enable(gl.BLEND);
    gl.enable(gl.STENCIL_TEST); // So that a shadow darkens each pixel once.
    shadow.use(common);
    for (const mesh of posed) this.#drawMesh(shadow, { ...mesh, placement: ONTO_FLOOR }, false);
    gl.disable(gl.STENCIL_TEST);

    gl.enable(gl.DEPTH_TEST);
    surface.use(common);
    shapes.forEach((shape) => this.#drawShape(shape));
    for (const isBlended of [false, true]) posed.forEach((mesh) => this.#drawMesh(surface, mesh, isBlended));
  }

  #posed({ model, facts, channels }, seconds) {
    const gl = this.#gl;
    const world = model.pose(seconds);
    const recolour = swapping(facts.figures.every((figure) => figure.is_mannequin) ? channels : undefined);
    const bonesOfSkins = new Map();
    return model.meshes.map((mesh) => {
      if (!this.#uploaded.has(mesh)) this.#uploaded.set(mesh, this.#upload(model, mesh));
      const uploaded = this.#uploaded.get(mesh);
      const weights = model.shapeWeights(mesh, seconds);
      if (weights.some((weight, at) => weight !== (uploaded.weights[at] ?? 0))) {
        gl.bindBuffer(gl.ARRAY_BUFFER, uploaded.buffers[0]);
        gl.bufferSubData(gl.ARRAY_BUFFER, 0, model.shaped(mesh, weights));
        uploaded.weights = weights;
      }
      const carrier = mesh.isSkinned ? model.nodes[mesh.node].skin : mesh;
      if (!bonesOfSkins.has(carrier)) bonesOfSkins.set(carrier, new Float32Array(model.bones(mesh, world).flat()));
      return {
        ...uploaded,
        bones: bonesOfSkins.get(carrier),
        placement: IDENTITY,
        isScenery: mesh.isScenery,
        recolour,
      };
    });
  }

  /** The first of its buffers holds the positions. */
  #upload({ gltf }, { attributes, parts, isSkinned }) {
    const gl = this.#gl;
    const vertexArray = gl.createVertexArray();
    const buffers = [];
    const store = (target, values) => {
      buffers.push(gl.createBuffer());
      gl.bindBuffer(target, buffers.at(-1));
      gl.bufferData(target, values, gl.STATIC_DRAW);
      return buffers.at(-1);
    };
    gl.bindVertexArray(vertexArray);
    ATTRIBUTES.forEach((name, location) => {
      if (!(name in attributes)) return;
      store(gl.ARRAY_BUFFER, gltf.numbers(attributes[name]));
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, gltf.width(attributes[name]), gl.FLOAT, false, 0, 0);
    });
    const everyVertex = () => new Uint32Array(gltf.json.accessors[attributes.POSITION].count).map((_, at) => at);
    const stored = parts.map((part) => {
      const corners = part.indices === undefined ? everyVertex() : new Uint32Array(gltf.readOnce(part.indices));
      return { ...part, corners: store(gl.ELEMENT_ARRAY_BUFFER, corners), count: corners.length };
    });
    const influenceSets = isSkinned ? 1 + ("WEIGHTS_1" in attributes) : 0;
    return { vertexArray, buffers, parts: stored, influenceSets, weights: [] };
  }

  #drawMesh(program, { vertexArray, parts, bones, placement, influenceSets, isScenery, recolour }, isBlended) {
    const gl = this.#gl;
    const wanted = parts.filter((part) => program === this.#programs.shadow || part.material.isBlended === isBlended);
    if (!wanted.length) return;
    gl.bindVertexArray(vertexArray);
    this.#setBones(bones);
    for (const { material, mode, corners, count } of wanted) {
      program.use({ ...material, ...this.#bindImages(material.images), placement, influenceSets, isScenery, recolour });
      gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, corners);
      gl.drawElements(mode, count, gl.UNSIGNED_INT, 0);
    }
  }

  #drawShape({ corners, colour, channels, areLines = false, isUnlit = true }) {
    const gl = this.#gl;
    gl.bindVertexArray(this.#loose.vertexArray);
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#loose.buffer);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(corners.flat()), gl.STREAM_DRAW);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    this.#setBones(new Float32Array(IDENTITY));
    const unposed = { placement: IDENTITY, influenceSets: 0, isScenery: false };
    this.#programs.surface.use({
      ...PLAIN,
      ...this.#bindImages({}),
      ...unposed,
      colour,
      isUnlit,
      recolour: swapping(channels),
    });
    gl.drawArrays(areLines ? gl.LINES : gl.TRIANGLES, 0, corners.length);
  }

  #setBones(matrices) {
    const gl = this.#gl;
    gl.activeTexture(gl.TEXTURE0 + UNITS.bones);
    gl.bindTexture(gl.TEXTURE_2D, this.#bones);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, 4, matrices.length / 16, 0, gl.RGBA, gl.FLOAT, matrices);
  }

  /** Each sampler needs some texture, so the bones stand in for a missing one. */
  #bindImages(images) {
    const gl = this.#gl;
    const [hasColourMap, hasNormalMap, hasEmissionMap] = ["colour", "normal", "emission"].map((kind) => {
      const texture = this.#textures.get(images[kind]);
      gl.activeTexture(gl.TEXTURE0 + UNITS[`${kind}Map`]);
      gl.bindTexture(gl.TEXTURE_2D, texture ?? this.#bones);
      return Boolean(texture);
    });
    return { hasColourMap, hasNormalMap, hasEmissionMap };
  }
}

const inDevicePixels = (pixels) => Math.round(pixels * Math.min(devicePixelRatio, MOST_PIXEL_RATIO));

/** The plane that faces the camera, a little before the nearest figure. */
function cutaway({ back, subject }) {
  return [...back, -Math.max(...subject.points.map((point) => dot(point, back))) - CUTAWAY_METRES];
}

/** The matrix that puts a colour's channels in this order. */
function swapping(channels = [0, 1, 2]) {
  return [0, 1, 2].flatMap((source) => channels.map((channel) => Number(channel === source)));
}

function imagesOf(models) {
  const parts = models.flatMap((model) => model.meshes).flatMap((mesh) => mesh.parts);
  return parts.flatMap(({ material }) => Object.values(material.images));
}
