// A glTF material in the few terms that the shader has, and its images as textures.

const FINGERPRINT_BYTES = 512;

export const PLAIN = {
  colour: [0.8, 0.8, 0.8, 1],
  emission: [0, 0, 0],
  roughness: 0.7,
  cutoff: 0,
  isBlended: false,
  isUnlit: false,
  uvTransform: [1, 0, 0, 0, 1, 0, 0, 0, 1],
  images: {},
};

export function materialOf(gltf, index) {
  const material = gltf.json.materials?.[index];
  if (!material) return PLAIN;
  const physical = material.pbrMetallicRoughness ?? {};
  const older = material.extensions?.KHR_materials_pbrSpecularGlossiness ?? {};
  const slots = {
    colour: physical.baseColorTexture ?? older.diffuseTexture,
    normal: material.normalTexture,
    emission: material.emissiveTexture,
  };
  const { offset = [0, 0], rotation = 0, scale = [1, 1] } = slots.colour?.extensions?.KHR_texture_transform ?? {};
  const [cosine, sine] = [Math.cos(rotation), Math.sin(rotation)];
  const images = Object.entries(slots).flatMap(([kind, slot]) =>
    slot ? [[kind, imageOf(gltf, slot.index, kind)]] : [],
  );
  return {
    colour: physical.baseColorFactor ?? older.diffuseFactor ?? [1, 1, 1, 1],
    emission: material.emissiveFactor ?? [0, 0, 0],
    roughness: physical.roughnessFactor ?? 1,
    cutoff: material.alphaMode === "MASK" ? (material.alphaCutoff ?? 0.5) : 0,
    isBlended: material.alphaMode === "BLEND",
    isUnlit: "KHR_materials_unlit" in (material.extensions ?? {}),
    uvTransform: [scale[0] * cosine, -scale[0] * sine, 0, scale[1] * sine, scale[1] * cosine, 0, ...offset, 1],
    images: Object.fromEntries(images.filter(([, image]) => image.bytes)),
  };
}

/** Its key is the same in every take of a character, so each image is decoded once. */
function imageOf(gltf, textureIndex, kind) {
  const bytes = gltf.image(textureIndex);
  const sampler = gltf.json.samplers?.[gltf.json.textures[textureIndex].sampler] ?? {};
  const sampleAt = (_, at) => bytes?.[Math.floor((at * bytes.length) / FINGERPRINT_BYTES)];
  const key = JSON.stringify([kind, sampler, bytes?.length, Array.from({ length: FINGERPRINT_BYTES }, sampleAt)]);
  return { bytes, sampler, key, isColour: kind !== "normal" };
}

export class Textures {
  #gl;
  #made = new Map();

  constructor(gl) {
    this.#gl = gl;
  }

  get(image) {
    return this.#made.get(image?.key)?.texture;
  }

  async load(images) {
    for (const image of images.filter(({ key }) => !this.#made.has(key))) {
      const entry = {};
      entry.ready = this.#texture(image).then((texture) => (entry.texture = texture));
      this.#made.set(image.key, entry);
    }
    await Promise.all(images.map(({ key }) => this.#made.get(key).ready));
  }

  keepOnly(images) {
    const wanted = new Set(images.map(({ key }) => key));
    for (const [key, { ready }] of this.#made) {
      if (wanted.has(key)) continue;
      ready.then((texture) => this.#gl.deleteTexture(texture));
      this.#made.delete(key);
    }
  }

  async #texture({ bytes, sampler, isColour }) {
    const gl = this.#gl;
    const options = { premultiplyAlpha: "none", colorSpaceConversion: "none" };
    // An image that the browser cannot decode, such as KTX2, leaves its material's plain colour.
    const bitmap = await createImageBitmap(new Blob([bytes]), options).catch(() => null);
    if (!bitmap) return null;
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, isColour ? gl.SRGB8_ALPHA8 : gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, bitmap);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, sampler.minFilter ?? gl.LINEAR_MIPMAP_LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, sampler.magFilter ?? gl.LINEAR);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, sampler.wrapS ?? gl.REPEAT);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, sampler.wrapT ?? gl.REPEAT);
    bitmap.close();
    return texture;
  }
}
