// Installs Slurm, of which the tests of `bench serve` start one node.
import { needPackages } from "../apt.mjs";

await needPackages("slurmctld", "slurmd", "slurm-client");
