import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { crc32InTurn } from "../../../goldens/run-folder/crc-threads.ts";
import { scratch } from "../../support/folders.ts";

test("files that are summed at once have zlib's checksums, wherever they end and on any thread", async () => {
  const folder = scratch();
  const sizes = [0, 5, 2 ** 18 - 1, 2 ** 18, 2 ** 18 + 1, 2 ** 23, 2 ** 24 + 2 ** 19 + 77];
  const contents = sizes.map((size) => createHash("shake128", { outputLength: size }).update(`${size}`).digest());
  for (const [at, bytes] of contents.entries()) writeFileSync(join(folder, `${at}`), bytes);
  // The later rounds are past what the main thread sums itself.
  for (let round = 0; round < 8; round++) {
    const sums = sizes.map((size, at) => crc32InTurn(join(folder, `${at}`), size));
    expect(await Promise.all(sums)).toEqual(contents.map((bytes) => crc32(bytes)));
  }
  await expect(crc32InTurn(join(folder, "1"), 2 ** 19)).rejects.toThrow("cut short");
});
