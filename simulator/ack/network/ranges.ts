import ipaddr from "ipaddr.js";
import { z } from "zod";

const PRIVATE_BLOCKS = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

export const anyRange = z
  .string()
  .refine(ipaddr.IPv4.isValidCIDRFourPartDecimal, { error: "not a range", abort: true });

export function privateRange(shortest: number, longest: number): z.ZodString {
  return anyRange
    .refine((range) => shortest <= prefixOf(range) && prefixOf(range) <= longest, `not a /${shortest} to a /${longest}`)
    .refine((range) => PRIVATE_BLOCKS.some((block) => contains(block, range)), "not a private range");
}

export function prefixOf(range: string): number {
  return ipaddr.IPv4.parseCIDR(range)[1];
}

export function contains(outer: string, inner: string): boolean {
  return prefixOf(outer) <= prefixOf(inner) && ipaddr.IPv4.parseCIDR(inner)[0].match(ipaddr.IPv4.parseCIDR(outer));
}

export function overlap(one: string, other: string): boolean {
  return contains(one, other) || contains(other, one);
}
