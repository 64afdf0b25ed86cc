// Installs SeaweedFS, the S3 server that the tests of stores and nightly runs start.
import { needConda } from "../conda.mjs";

await needConda("seaweedfs", "weed", "seaweedfs");
