// Writes a minimal ONNX model, y = x W, field by field in the protobuf wire format.

const encodeVarint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...encodeVarint(value >> 7)]);

const encodeInteger = (fieldNumber, value) => Buffer.from([fieldNumber << 3, ...encodeVarint(value)]);

/** A string or a message, made of `parts`. */
function encodeBytes(fieldNumber, ...parts) {
  const payload = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([(fieldNumber << 3) | 2, ...encodeVarint(payload.length)]), payload]);
}

/** A graph's input or output: a float tensor with a batch axis and `width` columns. */
function encodeValueInfo(fieldNumber, name, width) {
  const shape = encodeBytes(2, encodeBytes(1, encodeBytes(2, 'batch')), encodeBytes(1, encodeInteger(1, width)));
  return encodeBytes(fieldNumber, encodeBytes(1, name), encodeBytes(2, encodeBytes(1, encodeInteger(1, 1), shape)));
}

/** Returns the files `name` and `name.data` of a model whose matrix `weights`, a row for each input, is external. */
export function createOnnxFiles(name, weights) {
  const inputCount = weights.length;
  const outputCount = weights[0].length;
  const node = encodeBytes(1, encodeBytes(1, 'x'), encodeBytes(1, 'W'), encodeBytes(2, 'y'), encodeBytes(4, 'MatMul'));
  const location = encodeBytes(13, encodeBytes(1, 'location'), encodeBytes(2, `${name}.data`));
  const dimensions = [encodeInteger(1, inputCount), encodeInteger(1, outputCount)];
  const initializer = encodeBytes(
    5,
    ...dimensions,
    encodeInteger(2, 1),
    encodeBytes(8, 'W'),
    location,
    encodeInteger(14, 1),
  );
  const graph = encodeBytes(
    7,
    node,
    initializer,
    encodeValueInfo(11, 'x', inputCount),
    encodeValueInfo(12, 'y', outputCount),
  );
  return [
    { name, contents: Buffer.concat([encodeInteger(1, 8), graph, encodeBytes(8, encodeInteger(2, 17))]) },
    { name: `${name}.data`, contents: Buffer.from(new Float32Array(weights.flat()).buffer) },
  ];
}
