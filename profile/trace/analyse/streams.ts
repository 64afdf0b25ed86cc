import type { Trace } from "../read/trace.ts";
import { ratio } from "../units.ts";
import { coverage, splitBy, type Work } from "./work.ts";

export interface Stream {
  device: string;
  stream: string;
  events: number;
  totalUs: number;
  spanUs: number;
  /** Its time over its own span, and over the time of all streams. */
  use: number;
  share: number;
  role: "main compute" | "communication" | "secondary" | "auxiliary";
}

const auxiliaryShare = 0.02;

export function findStreams({ text }: Trace, { events, order, routine }: Work): Stream[] {
  const allUs = events.totalUs(order);
  const streams = [...splitBy(order, (index) => events.process[index]!)].flatMap(([device, onDevice]) => {
    const parts = [...splitBy(onDevice, (index) => events.thread[index]!)].map(([stream, members]) => {
      const computing = members.filter((index) => routine[index]!.category.group !== "communication");
      return { stream, members, totalUs: events.totalUs(members), computeUs: events.totalUs(computing) };
    });
    const main = parts.reduce((best, part) => (part.computeUs > best.computeUs ? part : best));
    return parts.map(({ stream, members, totalUs, computeUs }): Stream => {
      const { spanUs } = coverage(events, members);
      const share = ratio(totalUs, allUs);
      const sideRole = computeUs < totalUs / 2 ? "communication" : share < auxiliaryShare ? "auxiliary" : "secondary";
      const role = stream === main.stream && computeUs > 0 ? "main compute" : sideRole;
      const figures = { events: members.length, totalUs, spanUs, use: ratio(totalUs, spanUs), share };
      return { device: text(device), stream: text(stream), ...figures, role };
    });
  });
  return streams.sort((a, b) => b.totalUs - a.totalUs);
}
