import { GoldensError } from "../../harness/errors.ts";
import type { Run } from "./run.ts";

/** A run as the user named it, and the folder in the cache that stands for it. */
interface Place {
  location: string;
  folder: string;
}

export function asNamed(message: string, { location, folder }: Place): string {
  return location === folder ? message : message.split(folder).join(location.replace(/\/+$/, ""));
}

/** Opens the run in `folder`. It, and its errors, speak of `location`. */
export async function runAt(location: string, folder: string, open: (folder: string) => Promise<Run>): Promise<Run> {
  if (location === folder) return open(folder);
  const rename = (error: unknown): never => {
    if (error instanceof GoldensError) error.message = asNamed(error.message, { location, folder });
    throw error;
  };
  const run = await open(folder).catch(rename);
  return { ...run, location, folder, readBlock: (id) => run.readBlock(id).catch(rename) };
}
