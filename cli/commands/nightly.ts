import type { Command } from "commander";

export function addNightlyCommands(_program: Command): void {}
