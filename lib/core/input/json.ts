/** The data in a JSON text, or `undefined` if it is not JSON, as a gateway's error page is not. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
