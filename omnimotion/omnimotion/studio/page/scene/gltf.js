// Read the parts of a GLB that the studio shows. The server has checked the file, and has unpacked any meshopt.

const ARRAYS = {
  5120: Int8Array,
  5121: Uint8Array,
  5122: Int16Array,
  5123: Uint16Array,
  5125: Uint32Array,
  5126: Float32Array,
};
const LARGEST = { 5120: 127, 5121: 255, 5122: 32767, 5123: 65535 };
const WIDTHS = { SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4, MAT4: 16 };
const JSON_START = 20;
const CHUNK_HEADER_BYTES = 8;

export class Gltf {
  #buffer;
  #binaryStart;
  #read = new Map();

  constructor(buffer) {
    const jsonBytes = new DataView(buffer).getUint32(12, true);
    this.json = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, JSON_START, jsonBytes)));
    this.#buffer = buffer;
    this.#binaryStart = JSON_START + jsonBytes + CHUNK_HEADER_BYTES;
  }

  width(index) {
    return WIDTHS[this.json.accessors[index].type];
  }

  /** An accessor's numbers, one element after another. */
  numbers(index) {
    if (!this.#read.has(index)) this.#read.set(index, this.readOnce(index));
    return this.#read.get(index);
  }

  readOnce(index) {
    const accessor = this.json.accessors[index];
    const { componentType, count, sparse } = accessor;
    const width = this.width(index);
    const values =
      "bufferView" in accessor ? this.#stored(accessor, componentType, count, width) : new Float32Array(count * width);
    if (sparse) {
      const places = this.#stored(sparse.indices, sparse.indices.componentType, sparse.count, 1);
      const given = this.#stored(sparse.values, componentType, sparse.count, width);
      places.forEach((place, number) =>
        values.set(given.subarray(number * width, (number + 1) * width), place * width),
      );
    }
    return accessor.normalized ? values.map((value) => Math.max(value / LARGEST[componentType], -1)) : values;
  }

  /** The bytes of a texture's image. An extension may hold its only source. */
  image(textureIndex) {
    const texture = this.json.textures[textureIndex];
    const source = [texture, ...Object.values(texture.extensions ?? {})].find((owner) => "source" in owner)?.source;
    const view = this.json.bufferViews[this.json.images?.[source]?.bufferView];
    return view && new Uint8Array(this.#buffer, this.#binaryStart + (view.byteOffset ?? 0), view.byteLength);
  }

  #stored(place, componentType, count, width) {
    const view = this.json.bufferViews[place.bufferView];
    const Kind = ARRAYS[componentType];
    const start = this.#binaryStart + (view.byteOffset ?? 0) + (place.byteOffset ?? 0);
    const stride = (view.byteStride ?? 0) / Kind.BYTES_PER_ELEMENT || width;
    const bytes = ((count - 1) * stride + width) * Kind.BYTES_PER_ELEMENT;
    const stored = new Kind(this.#buffer.slice(start, start + bytes)); // A copy is aligned, whatever wrote the file.
    if (stride === width) return Kind === Float32Array ? stored : new Float32Array(stored);
    return new Float32Array(count * width).map((_, at) => stored[Math.floor(at / width) * stride + (at % width)]);
  }
}
