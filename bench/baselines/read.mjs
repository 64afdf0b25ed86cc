// The cost of the bytes alone: reads every file under the given paths through one cache-sized buffer.
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";

const buffer = Buffer.allocUnsafe(2 ** 18);
let total = 0;

function read(path, entry = statSync(path)) {
  if (entry.isDirectory()) {
    for (const child of readdirSync(path, { withFileTypes: true })) read(join(path, child.name), child);
    return;
  }
  const descriptor = openSync(path, "r");
  for (let length = 1; length > 0; total += length) length = readSync(descriptor, buffer);
  closeSync(descriptor);
}

for (const path of process.argv.slice(2)) read(path);
console.log(total);
