import { createServer, request as forward } from "node:http";

/** What to do with a request: answer it with a status, cut or corrupt the answer, drop the answer, or pass it on. */
type Fault = { status: number } | { cutAfter: number } | "corrupt" | "lose answer" | undefined;

/** A loopback proxy in front of a test's own server. It records requests and plants network faults. */
export async function startProxy(upstream: string) {
  const server = createServer(async (request, response) => {
    const seen = { method: request.method, path: request.url.split("?")[0], headers: request.headers, bytes: 0 };
    proxy.requests.push(seen);
    const fault = await proxy.fault(seen);
    if (fault?.status) return request.resume().on("end", () => response.writeHead(fault.status).end());
    const onward = forward(
      upstream + request.url,
      { method: request.method, headers: request.headers },
      async (answer) => {
        const body = Buffer.concat(await answer.toArray().catch(() => []));
        if (fault === "lose answer") return response.destroy();
        if (fault === "corrupt") body[body.length - 1] ^= 1;
        seen.bytes = Math.min(body.length, fault?.cutAfter ?? Infinity);
        response.writeHead(answer.statusCode, answer.headers);
        if (seen.bytes === body.length) response.end(body);
        else response.write(body.subarray(0, seen.bytes), () => setTimeout(() => response.destroy(), 30));
      },
    );
    onward.on("error", () => response.destroy());
    request.on("error", () => onward.destroy()).pipe(onward);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    fault: (_request): Fault | Promise<Fault> => undefined,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}
