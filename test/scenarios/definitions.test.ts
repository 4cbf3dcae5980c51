import validate from "asl-validator";
import { describe, expect, inject, it } from "vitest";

const definitions = Object.entries(inject("definitions"));

/** Where the embedded interpreter and Step Functions are known to part ways. */
const FORBIDDEN = {
  "a test that something is not present, null or of a type": /"Is[A-Z]\w+":false/,
  "ResultPath $": /"ResultPath":"\$"/,
  "a Pass whose result is false or 0": /"Result":(false|0)\b/,
  "the context object": /"\$\$\./,
  "an intrinsic function": /"States\.\w+\(/,
  "a filter path": /\[\?\(/,
  "a Map or Parallel, whose other branches run on after a failure": /"Type":"(Map|Parallel)"/,
  "JSONata or variables": /"QueryLanguage":"JSONata"|"Assign":/,
  "a service integration": /"Resource":"arn:[^"]*:states:::/,
  "a Wait for a time of day, which would follow the wrong clock": /"Timestamp(Path)?":/,
};

describe.each(definitions)("the %s state machine", (_name, definition) => {
  it("is valid ASL", () => {
    const { isValid, errorsText } = validate(definition, { checkArn: true, checkPaths: true });
    expect(isValid, errorsText("\n")).toBe(true);
  });

  it("uses nothing on which the embedded engine differs from AWS", () => {
    const text = JSON.stringify(definition);
    expect(Object.entries(FORBIDDEN).filter(([, pattern]) => pattern.test(text))).toEqual([]);
  });

  it("gives every Task a time-out and a retry, and has no time-out of its own, which would skip the undo", () => {
    const tasks = Object.entries(definition.States).filter(([, { Type }]) => Type === "Task");
    expect(tasks.filter(([, { TimeoutSeconds, Retry }]) => !TimeoutSeconds || !Retry)).toEqual([]);
    expect(definition.TimeoutSeconds).toBeUndefined();
  });
});
