export { Muster, type MusterProps } from "./muster.ts";
export { MusterStack, type MusterStackProps } from "./stack.ts";
