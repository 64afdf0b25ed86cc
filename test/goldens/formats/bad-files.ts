import { crc32, deflateRawSync } from "node:zlib";

const bytes = (text) => Buffer.from(text, "latin1");
const u16 = (value) => Buffer.from(Uint16Array.of(value).buffer);
const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const long = (value) => `\x8a\x08${Buffer.from(BigInt64Array.of(BigInt(value)).buffer).toString("latin1")}`;
const text = (value) => `X${u32(value.length).toString("latin1")}${value}`;

/** A plain zip whose directory may lie: `size` is what it claims, and `copies` lists one entry many times. */
export function zip(entries) {
  const [body, directory] = [[], []];
  let offset = 0;
  for (const { name, data, deflate = false, size = data.length, copies = 1 } of entries) {
    const stored = deflate ? deflateRawSync(data, { level: 1 }) : data;
    const sizes = [u32(crc32(data)), u32(stored.length), u32(size), u16(name.length), u16(0)];
    const common = Buffer.concat([u16(20), u16(0), u16(deflate ? 8 : 0), u32(0), ...sizes]);
    const listed = Buffer.concat([bytes("PK\x01\x02\x14\0"), common, Buffer.alloc(10), u32(offset), bytes(name)]);
    body.push(bytes("PK\x03\x04"), common, bytes(name), stored);
    directory.push(...Array(copies).fill(listed));
    offset += 30 + name.length + stored.length;
  }
  const [count, listed] = [u16(directory.length), Buffer.concat(directory)];
  return Buffer.concat([
    ...body,
    listed,
    bytes("PK\x05\x06\0\0\0\0"),
    count,
    count,
    u32(listed.length),
    u32(offset),
    u16(0),
  ]);
}

export const pt = (pickle, deflate = false) =>
  zip([
    { name: "a/data.pkl", data: bytes(`\x80\x02${pickle}.`), deflate },
    { name: "a/data/0", data: Buffer.alloc(16) },
  ]);

export function tensorPickle(shape, strides, key = "0") {
  const storage = `(${text("storage")}ctorch\nFloatStorage\n${text(key)}${text("cpu")}K\x04tQ`;
  return `ctorch._utils\n_rebuild_tensor_v2\n(${storage}K\0(${shape.map(long).join("")}t(${strides.map(long).join("")}t\x89NtR`;
}

export function npy(descr, shape, data = Buffer.alloc(16)) {
  const header = `{'descr': ${descr}, 'fortran_order': False, 'shape': (${shape},), }\n`;
  return Buffer.concat([bytes("\x93NUMPY\x01\0"), u16(header.length), bytes(header), data]);
}

export const safetensors = (header, length = header.length) =>
  Buffer.concat([u64(length), bytes(header), Buffer.alloc(16)]);

const entry = (shape, offsets, dtype = "F32") => JSON.stringify({ dtype, shape, data_offsets: offsets });
const doubling = Array.from({ length: 60 }, () => "h\0h\0\x86q\0").join("");
const manyKeys = (count) => Array.from({ length: count }, (_, key) => `J${u32(key).toString("latin1")}N`).join("");

/** Each file's name, how to make it, and the cause that its refusal must give. */
export const badFiles = [
  ["empty.pt", () => Buffer.alloc(0), /it is empty/],
  ["pointer.pt", () => bytes("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), /git lfs pull/],
  ["cut.pt", () => pt(tensorPickle([4], [1])).subarray(0, -30), /cut short/],
  ["foreign-name.pt", () => pt("cfractions\nFraction\n)R"), /fractions\.Fraction, which is not on the allow-list/],
  ["foreign-stack-name.pt", () => pt(`${text("math")}${text("sqrt")}\x93`), /math\.sqrt, which is not on/],
  ["foreign-instance.pt", () => pt("(idecimal\nDecimal\n"), /decimal\.Decimal, which is not on/],
  ["foreign-legacy.pt", () => bytes("\x80\x02cmath\nsqrt\nK\x04\x85R."), /math\.sqrt, which is not on/],
  ["plain-pickle.pt", () => bytes("\x80\x02}."), /plain pickle/],
  ["no-storage.pt", () => pt(tensorPickle([4], [1], "9")), /storage "9" is missing/],
  ["overrun.pt", () => pt(tensorPickle([5], [1])), /overruns its storage/],
  ["negative-stride.pt", () => pt(tensorPickle([4], [-1])), /invalid strides/],
  ["expanded.pt", () => pt(tensorPickle([1e6, 1e6], [0, 0])), /expanded tensor takes 4 TB/],
  ["absurd-shape.pt", () => pt(tensorPickle([2 ** 40, 2 ** 40], [0, 0])), /impossible shape/],
  ["deep.pt", () => pt(`]${"\x85".repeat(100_000)}`), /nests deeper/],
  ["cycle.pt", () => pt("]q\0h\0a"), /nests deeper/],
  ["doubling.pt", () => pt(`]q\0${doubling}`), /250,000 named values/],
  ["far-memo.pt", () => pt("Nr\xff\xff\xff\x7f"), /memo skips ahead/],
  ["long-text.pt", () => pt("X\xff\xff\xff\x7fabc"), /over the limit/],
  ["many-dicts.pt", () => pt("}".repeat(2e6), true), /over the limit of 4 million/],
  ["many-marks.pt", () => pt("(".repeat(7e6), true), /over the limit of 4 million/],
  ["many-keys.pt", () => pt(`}(${manyKeys(500_001)}u`), /500,000 keys/],
  [
    "copied-text.pt",
    () => pt(`c_codecs\nencode\nq\0${text("a".repeat(1e6))}\x85q\x01${"h\0h\x01R".repeat(1e4)}`),
    /over the limit/,
  ],
  [
    "bomb.npz",
    () => zip([{ name: "x.npy", data: npy("'<f4'", 1e9), deflate: true, size: 4e9 + 128 }]),
    /inflated, it takes 4 GB/,
  ],
  [
    "overlapping.npz",
    () => zip([{ name: "x.npy", data: npy("'<f4'", 4, Buffer.alloc(1e5)), copies: 60_000 }]),
    /overlap/,
  ],
  ["not-arrays.npz", () => zip([{ name: "notes.txt", data: bytes("hello") }]), /neither a data\.pkl nor/],
  ["cut.npy", () => npy("'<f4'", 5), /cut short/],
  ["absurd-shape.npy", () => npy("'<f4'", "1000000000, 1000000000"), /impossible shape/],
  ["negative-shape.npy", () => npy("'<f4'", -4), /impossible shape/],
  ["long-double.npy", () => npy("'<f16'", 1), /unsupported numpy dtype <f16/],
  ["long-header.npy", () => bytes("\x93NUMPY\x02\0\xff\xff\xff\xff{}"), /header takes 4.29 GB/],
  ["long-header.safetensors", () => safetensors('{"a":1}', 2 ** 60), /over the limit of 16 MB/],
  ["deep.safetensors", () => safetensors(`{"a":${"[".repeat(15e6)}`), /nests too deeply/],
  ["many-axes.safetensors", () => safetensors(`{"a":{"shape":[${"1,".repeat(2e6)}1]}}`), /limit of 120,000 tensors/],
  ["cut.safetensors", () => safetensors(`{"a":${entry([5], [0, 20])}}`), /cut short/],
  ["wrong-size.safetensors", () => safetensors(`{"a":${entry([5], [0, 16])}}`), /16 bytes where its shape needs 20/],
  ["overlap.safetensors", () => safetensors(`{"a":${entry([4], [0, 16])},"b":${entry([1], [4, 8])}}`), /overlaps/],
  ["dtype.safetensors", () => safetensors(`{"a":${entry([4], [0, 16], "constructor")}}`), /unsupported dtype/],
];
