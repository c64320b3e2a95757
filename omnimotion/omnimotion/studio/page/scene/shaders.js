// The programs that draw meshes, their shadows and the floor.

export const ATTRIBUTES = [
  "POSITION",
  "NORMAL",
  "TEXCOORD_0",
  "COLOR_0",
  "JOINTS_0",
  "WEIGHTS_0",
  "JOINTS_1",
  "WEIGHTS_1",
];

const SKINNING = `#version 300 es
${ATTRIBUTES.map((name, location) => `layout(location = ${location}) in vec4 ${name};`).join("\n")}
uniform highp sampler2D bones;
uniform mat4 toScreen;
uniform mat4 placement;
uniform mat3 uvTransform;
uniform int influenceSets;
out vec3 position;
out vec3 normal;
out vec2 uv;
out vec4 tint;

mat4 bone(float index) {
  int row = int(index);
  return mat4(texelFetch(bones, ivec2(0, row), 0), texelFetch(bones, ivec2(1, row), 0),
              texelFetch(bones, ivec2(2, row), 0), texelFetch(bones, ivec2(3, row), 0));
}

mat4 blended(vec4 joints, vec4 weights) {
  return weights.x * bone(joints.x) + weights.y * bone(joints.y) + weights.z * bone(joints.z) + weights.w * bone(joints.w);
}

void main() {
  mat4 carrier = influenceSets == 0 ? bone(0.0) : blended(JOINTS_0, WEIGHTS_0);
  if (influenceSets > 1) carrier += blended(JOINTS_1, WEIGHTS_1);
  vec4 world = placement * carrier * vec4(POSITION.xyz, 1.0);
  position = world.xyz / world.w;
  normal = mat3(carrier) * NORMAL.xyz;
  uv = (uvTransform * vec3(TEXCOORD_0.xy, 1.0)).xy;
  tint = COLOR_0;
  gl_Position = toScreen * world;
}`;

const SURFACE = `#version 300 es
precision highp float;
uniform vec4 colour;
uniform mat3 recolour;
uniform vec3 emission, eye, keyLight;
uniform vec3 target;
uniform vec4 cutaway;
uniform float roughness, cutoff;
uniform bool isScenery, isBlended, isUnlit, hasColourMap, hasNormalMap, hasEmissionMap;
uniform sampler2D colourMap, normalMap, emissionMap;
in vec3 position;
in vec3 normal;
in vec2 uv;
in vec4 tint;
out vec4 pixel;

// Tangents are found from how the texture runs across the screen, since most files have none.
vec3 bumped(vec3 outward) {
  vec3 acrossY = cross(dFdy(position), outward);
  vec3 acrossX = cross(outward, dFdx(position));
  vec3 tangent = acrossY * dFdx(uv.x) + acrossX * dFdy(uv.x);
  vec3 bitangent = -(acrossY * dFdx(uv.y) + acrossX * dFdy(uv.y));
  float longest = max(length(tangent), length(bitangent));
  if (longest == 0.0) return outward;
  return normalize(mat3(tangent / longest, bitangent / longest, outward) * (texture(normalMap, uv).xyz * 2.0 - 1.0));
}

void main() {
  vec4 base = colour * tint;
  base.rgb = recolour * base.rgb;
  if (hasColourMap) base *= texture(colourMap, uv);
  vec3 facet = normalize(cross(dFdx(position), dFdy(position)));
  vec3 outward = length(normal) > 0.0 ? normalize(normal) : facet;
  if (dot(outward, facet) < -0.3) outward = -outward;
  if (hasNormalMap) outward = bumped(outward);
  vec3 toEye = normalize(eye - position);
  vec3 sky = mix(vec3(0.16, 0.15, 0.15), vec3(0.36, 0.39, 0.45), 0.5 + 0.5 * outward.y);
  vec3 diffuse = sky + vec3(0.8, 0.76, 0.7) * max(dot(outward, keyLight), 0.0) + 0.16 * max(dot(outward, toEye), 0.0);
  float gloss = 1.0 - roughness;
  float shine = 0.25 * gloss * pow(max(dot(outward, normalize(keyLight + toEye)), 0.0), 8.0 + 120.0 * gloss * gloss);
  float rim = 0.1 * pow(1.0 - abs(dot(outward, toEye)), 3.0);
  vec3 light = isUnlit ? base.rgb : base.rgb * diffuse + shine + rim;
  light += hasEmissionMap ? emission * texture(emissionMap, uv).rgb : emission;
  if (base.a < cutoff || (isBlended && base.a < 0.02)) discard;
  // Walls and ceilings that are nearer than the figures are cut down to the height of their hips.
  if (isScenery && position.y > target.y && dot(cutaway, vec4(position, 1.0)) > 0.0) discard;
  pixel = vec4(pow(light, vec3(1.0 / 2.2)), isBlended ? base.a : 1.0);
}`;

const SHADOW = `#version 300 es
precision mediump float;
out vec4 pixel;
void main() { pixel = vec4(0.0, 0.0, 0.0, 0.27); }`;

const FLOOR_CORNERS = `#version 300 es
uniform mat4 toScreen;
uniform vec3 centre;
uniform float radius;
out vec2 place;
void main() {
  place = centre.xz + radius * (2.0 * vec2(gl_VertexID & 1, gl_VertexID >> 1) - 1.0);
  gl_Position = toScreen * vec4(place.x, 0.0, place.y, 1.0);
}`;

const FLOOR = `#version 300 es
precision highp float;
uniform vec3 centre, backdrop;
uniform float radius;
in vec2 place;
out vec4 pixel;
void main() {
  vec2 pixelsToLine = abs(fract(place - 0.5) - 0.5) / fwidth(place);
  float line = 1.0 - min(min(pixelsToLine.x, pixelsToLine.y), 1.0);
  float near = 1.0 - smoothstep(0.0, radius, distance(place, centre.xz));
  pixel = vec4(mix(backdrop, vec3(0.3, 0.32, 0.36) + 0.13 * line, near * near), 1.0);
}`;

export function programs(gl) {
  return {
    surface: new Program(gl, SKINNING, SURFACE),
    shadow: new Program(gl, SKINNING, SHADOW),
    floor: new Program(gl, FLOOR_CORNERS, FLOOR),
  };
}

class Program {
  #gl;
  #program;
  #setters = new Map();

  constructor(gl, vertexSource, fragmentSource) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, vertexSource],
      [gl.FRAGMENT_SHADER, fragmentSource],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
    for (let index = 0; index < gl.getProgramParameter(this.#program, gl.ACTIVE_UNIFORMS); index++) {
      const { name, type } = gl.getActiveUniform(this.#program, index);
      this.#setters.set(name, setterOf(gl, type, gl.getUniformLocation(this.#program, name)));
    }
  }

  /** Draw with it from now on. Values that it has no uniform for are passed over. */
  use(values) {
    this.#gl.useProgram(this.#program);
    for (const [name, value] of Object.entries(values)) this.#setters.get(name)?.(value);
  }
}

function setterOf(gl, type, location) {
  const setters = {
    [gl.FLOAT]: (value) => gl.uniform1f(location, value),
    [gl.FLOAT_VEC3]: (value) => gl.uniform3fv(location, value),
    [gl.FLOAT_VEC4]: (value) => gl.uniform4fv(location, value),
    [gl.FLOAT_MAT3]: (value) => gl.uniformMatrix3fv(location, false, value),
    [gl.FLOAT_MAT4]: (value) => gl.uniformMatrix4fv(location, false, value),
  };
  return setters[type] ?? ((value) => gl.uniform1i(location, value));
}
