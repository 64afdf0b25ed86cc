import type { Trace } from "../read/trace.ts";
import { ratio } from "../units.ts";
import { entry } from "./order.ts";
import { Union } from "./union.ts";
import { isCommunication, type Work } from "./work.ts";

interface Load {
  union: Union;
  computeUs: number;
}

const auxiliaryShare = 0.02;

/** A stream's `use` is its time over its own span, and its `share` that time over the time of all streams. */
export function findStreams({ text }: Trace, work: Work, whole: Union) {
  const streams = [...loadsByDevice(work)].flatMap(([device, loads]) => {
    const main = [...loads.values()].reduce((best, load) => (load.computeUs > best.computeUs ? load : best));
    return [...loads].map(([stream, load]) => {
      const { count, totalUs, spanUs } = load.union;
      const share = ratio(totalUs, whole.totalUs);
      const minor = share < auxiliaryShare ? "auxiliary" : "secondary";
      const sideRole = load.computeUs < totalUs / 2 ? "communication" : minor;
      const role = load === main && load.computeUs > 0 ? "main compute" : sideRole;
      const figures = { events: count, totalUs, spanUs, use: ratio(totalUs, spanUs), share };
      return { device: text(device), stream: text(stream), ...figures, role } as const;
    });
  });
  return streams.sort((a, b) => b.totalUs - a.totalUs);
}

function loadsByDevice(work: Work): Map<number, Map<number, Load>> {
  const { events } = work;
  const devices = new Map<number, Map<number, Load>>();
  for (const index of work.order) {
    const loads = entry(devices, events.process[index]!, noLoads);
    const load = entry(loads, events.thread[index]!, noLoad);
    load.union.add(events, index);
    if (!isCommunication(work, index)) load.computeUs += events.duration[index]!;
  }
  return devices;
}

const noLoads = () => new Map<number, Load>();
const noLoad = (): Load => ({ union: new Union(), computeUs: 0 });
