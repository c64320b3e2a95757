// Vectors are arrays of three numbers, and matrices are arrays of sixteen, column by column.

export const add = (a, b) => a.map((value, axis) => value + b[axis]);
export const subtract = (a, b) => a.map((value, axis) => value - b[axis]);
export const scaled = (vector, factor) => vector.map((value) => value * factor);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const length = (vector) => Math.hypot(...vector);
export const unit = (vector) => scaled(vector, 1 / (length(vector) || 1));
export const mean = (vectors) => scaled(vectors.reduce(add), 1 / vectors.length);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const IDENTITY = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
export const originOf = (matrix) => [matrix[12], matrix[13], matrix[14]];

export function multiply(a, b) {
  const product = new Array(16);
  for (let column = 0; column < 16; column += 4) {
    for (let row = 0; row < 4; row++) {
      product[column + row] =
        a[row] * b[column] + a[row + 4] * b[column + 1] + a[row + 8] * b[column + 2] + a[row + 12] * b[column + 3];
    }
  }
  return product;
}

/** A point under a matrix, as x, y, z and w. */
export function transformed(matrix, [x, y, z]) {
  return [0, 1, 2, 3].map((row) => matrix[row] * x + matrix[row + 4] * y + matrix[row + 8] * z + matrix[row + 12]);
}

export function compose({ translation = [0, 0, 0], rotation = [0, 0, 0, 1], scale = [1, 1, 1] }) {
  const [x, y, z, w] = rotation;
  const twice = 2 / (x * x + y * y + z * z + w * w); // Keys that are blended are shorter than 1.
  const [alongX, alongY, alongZ] = scale;
  // prettier-ignore
  return [
    alongX * (1 - twice * (y * y + z * z)), alongX * twice * (x * y + z * w), alongX * twice * (x * z - y * w), 0,
    alongY * twice * (x * y - z * w), alongY * (1 - twice * (x * x + z * z)), alongY * twice * (y * z + x * w), 0,
    alongZ * twice * (x * z + y * w), alongZ * twice * (y * z - x * w), alongZ * (1 - twice * (x * x + y * y)), 0,
    translation[0], translation[1], translation[2], 1,
  ];
}
