import { once } from "node:events";
import { createServer } from "node:net";

/** The first of `count` free ports in a row, below the range that the system hands out by itself. */
export async function freePorts(count: number) {
  for (;;) {
    const first = 10_000 + Math.floor(Math.random() * 20_000);
    const servers = Array.from({ length: count }, (_, offset) => createServer().listen(first + offset, "127.0.0.1"));
    const outcomes = await Promise.allSettled(servers.map((server) => once(server, "listening")));
    await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
    if (outcomes.every(({ status }) => status === "fulfilled")) return first;
  }
}
