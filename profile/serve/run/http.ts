import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../harness/errors.ts";
import type { Call } from "../plan/context.ts";

export interface SendOptions {
  method: "GET" | "POST";
  limitSeconds: number;
  signal?: AbortSignal;
  apiKey?: string;
}

/** Resolves with nothing on a 2xx answer, else with what went wrong. `fetch` would give up on a slow stop after 300 s. */
export function send(
  { url, body }: Call,
  { method, limitSeconds, signal, apiKey }: SendOptions,
): Promise<string | undefined> {
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  };
  return new Promise((resolve) => {
    const call = request(
      url,
      { method, headers, signal, agent: false, timeout: limitSeconds * 1000 },
      async (response) => {
        const answer = await text(response).catch(messageOf);
        const status = response.statusCode ?? 0;
        resolve(status >= 200 && status < 300 ? undefined : `HTTP ${status} ${answer.slice(0, 300)}`.trim());
      },
    );
    call.on("timeout", () => call.destroy(new Error(`no answer in ${limitSeconds} s`)));
    call.on("error", (error) => resolve(error.message));
    call.end(body && JSON.stringify(body));
  });
}

export function isListening(url: string): Promise<boolean> {
  const { hostname, port } = new URL(url);
  return new Promise<boolean>((resolve) => {
    const socket = connect({ host: hostname.replace(/[[\]]/g, ""), port: Number(port || 80), timeout: 2000 });
    for (const event of ["connect", "error", "timeout"])
      socket.on(event, () => {
        socket.destroy();
        resolve(event === "connect");
      });
  });
}
