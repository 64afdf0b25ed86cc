import { words } from "../../launch/command.ts";
import { frontendOf, isDisaggregated } from "../job/shape.ts";
import type { Context, Server } from "./context.ts";
import { isDirect, urlOf } from "./layout.ts";

/** Ports in the frontend's block, counted from its own. */
const offsets = { metrics: 1, nats: 2, etcd: 3, etcdPeer: 4 };

export function dynamoEnv({ job, site }: Context): Record<string, string> {
  const url = (offset: number) => urlOf(site.nodes[0]!, job.port + offset);
  return { ETCD_ENDPOINTS: url(offsets.etcd), NATS_SERVER: url(offsets.nats).replace("http", "nats") };
}

function onHead({ target, site }: Context, name: string, argv: string[], health?: string, env = {}): Server {
  return { ...site.place({ name, argv, env: { ...target.env, ...env } }), health };
}

/** What must be up before the workers start. */
export function serviceServers(context: Context): Server[] {
  const { job, site } = context;
  if (frontendOf(job) !== "dynamo") return [];
  const listen = (offset: number) => urlOf({ name: "", address: site.bind }, job.port + offset);
  const reach = (offset: number) => urlOf(site.nodes[0]!, job.port + offset);
  const nats = words`nats-server --jetstream --addr ${site.bind} --port ${job.port + offsets.nats}
    --http_port ${job.port + offsets.metrics} --store_dir ${`${site.out}/services/nats`}`;
  const etcd = words`etcd --data-dir ${`${site.out}/services/etcd`} --listen-client-urls ${listen(offsets.etcd)}
    --advertise-client-urls ${reach(offsets.etcd)} --listen-peer-urls ${`http://127.0.0.1:${job.port + offsets.etcdPeer}`}`;
  return [
    onHead(context, "nats", nats, `${reach(offsets.metrics)}/healthz`),
    onHead(context, "etcd", etcd, `${reach(offsets.etcd)}/health`),
  ];
}

/** What takes the requests and hands them to the workers; nothing where a lone worker does. */
export function frontendServers(context: Context): Server[] {
  const { job, target, site, workers } = context;
  if (isDirect(job)) return [];
  const frontend = frontendOf(job);
  const health = `${urlOf(site.nodes[0]!, job.port)}/health`;
  if (frontend === "dynamo") {
    const argv = words`${target.python} -m dynamo.frontend --http-host ${site.bind} --http-port ${job.port} ${job.frontend_args}`;
    return [onHead(context, "frontend", argv, health, dynamoEnv(context))];
  }
  const routes = workers.flatMap(({ mode, nodes, ports }) => [
    ...(mode === "agg" ? [] : [`--${mode}`]),
    urlOf(nodes[0]!, ports.http),
    ...(mode === "prefill" && frontend === "sglang" ? [String(ports.transfer)] : []),
  ]);
  const split = frontend === "vllm" ? "--vllm-pd-disaggregation" : "--pd-disaggregation";
  const argv = words`${target.python} -m ${`${frontend}_router.launch_router`} ${isDisaggregated(job) ? split : "--worker-urls"} ${routes}
    --host ${site.bind} --port ${job.port} --prometheus-host ${site.bind} --prometheus-port ${job.port + offsets.metrics}
    ${job.frontend_args}`;
  return [onHead(context, "frontend", argv, health)];
}
