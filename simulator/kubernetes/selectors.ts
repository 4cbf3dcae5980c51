import type { Labels } from "./objects.ts";
import { badRequest } from "./status.ts";
import { isKey, isValue } from "./validation.ts";

/** Without `values`, it asks only whether the key is there. */
export interface Requirement {
  key: string;
  values?: Set<string>;
  negated: boolean;
}

const TERM =
  /^(?<not>!)?\s*(?<key>[^\s!=(),]+)(?:\s*(?<sign>==?|!=)\s*(?<value>\S*)|\s+(?<word>in|notin)\s*\((?<set>[^()]*)\))?$/;

export function parseLabelSelector(selector: string): Requirement[] {
  if (selector.trim() === "") return [];
  return splitTerms(selector).map((term) => {
    const { not, key = "", sign, value, word, set } = TERM.exec(term.trim())?.groups ?? {};
    const values = (set ?? value)?.split(",").map((each) => each.trim());
    if (!isKey(key) || (not && values) || values?.some((each) => !isValue(each))) {
      throw badRequest(`unable to parse requirement: ${JSON.stringify(term)}`);
    }
    return { key, values: values && new Set(values), negated: Boolean(not) || sign === "!=" || word === "notin" };
  });
}

export function parseFieldSelector(selector: string, supported: string[]): Requirement[] {
  const terms = selector.split(",").filter(Boolean);
  return terms.map((term) => {
    const [, key = "", sign, value = ""] = /^([^!=]+)(==?|!=)(.*)$/.exec(term) ?? [];
    if (!sign) throw badRequest(`invalid selector: '${selector}'; can't understand '${term}'`);
    if (!supported.includes(key)) throw badRequest(`field label not supported: ${key}`);
    return { key, values: new Set([value]), negated: sign === "!=" };
  });
}

export function meets(labels: Labels, requirements: Requirement[]): boolean {
  return requirements.every(({ key, values, negated }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    return (value !== undefined && (values?.has(value) ?? true)) !== negated;
  });
}

/** The values to which the requirements confine a key, if they do. */
export function confinedValues(requirements: Requirement[], key: string): Set<string> | undefined {
  return requirements.find((each) => each.key === key && !each.negated)?.values;
}

function splitTerms(selector: string): string[] {
  const terms: string[] = [];
  let start = 0;
  for (const { 0: match, index } of selector.matchAll(/\([^()]*\)|,/g)) {
    if (match !== ",") continue;
    terms.push(selector.slice(start, index));
    start = index + 1;
  }
  return [...terms, selector.slice(start)];
}
