// Compares two runs through the library: library.mjs GOLDEN CANDIDATE
import { compare } from "goldens";

const [golden, candidate] = process.argv.slice(2);
process.exitCode = (await compare({ golden, candidate })).verdict === "pass" ? 0 : 1;
