// Installs conda-forge's newest Node, on which a test runs the installed package.
import { needConda } from "../conda.mjs";

await needConda("node", "node", "nodejs");
