/** Enough to see what went, and few enough for a thousand targets to fit in one reply. */
const MAX_REPORTED = 50;

/** A target's list of pods, or of remarks about pods, with these added. */
export function withPods(reported: string[] | undefined, more: string[]): string[] | undefined {
  return more.length === 0 ? reported : [...new Set([...(reported ?? []), ...more])].slice(0, MAX_REPORTED);
}
