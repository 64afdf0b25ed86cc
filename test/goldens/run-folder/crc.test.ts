import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { crc32Of } from "../../../goldens/run-folder/crc.ts";
import { scratch } from "../../support/folders.ts";

test("files that are summed at once have zlib's checksums, wherever they end", async () => {
  const folder = scratch();
  const sizes = [0, 5, 2 ** 18 - 1, 2 ** 18, 2 ** 18 + 1, 2 ** 23, 2 ** 24 + 2 ** 19 + 77];
  const contents = sizes.map((size) => createHash("shake128", { outputLength: size }).update(`${size}`).digest());
  const sums = contents.map((bytes, at) => {
    writeFileSync(join(folder, `${at}`), bytes);
    return crc32Of(join(folder, `${at}`), bytes.length);
  });
  expect(await Promise.all(sums)).toEqual(contents.map((bytes) => crc32(bytes)));
});
