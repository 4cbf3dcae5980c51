// EMR names a node only once it has made or picked it. So a target is a place in the group: `task-3.emr-demo#4` is
// its fourth node. Growing from 3 to 5 fills the places 4 and 5, and shrinking from 5 to 3 empties them.

export function placesBetween(groupId: string, from: number, to: number): string[] {
  return Array.from({ length: Math.abs(to - from) }, (_, index) => `${groupId}#${Math.min(from, to) + index + 1}`);
}

export function positionOf(place: string): number {
  return Number(place.slice(place.lastIndexOf("#") + 1));
}
