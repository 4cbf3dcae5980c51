import type { Trial } from "../trial.ts";

export function* secretsStaySecret({ muster, simulator, secrets, utterances }: Trial) {
  const supplied = Object.values(simulator.secrets()).map(
    (text) => /"secretAccessKey":"(.*?)"/.exec(text)?.[1] ?? text,
  );
  // A kubeconfig holds its key in Base64, and the client holds it as PEM.
  const needles = [...secrets, ...supplied, "client-key-data", "PRIVATE KEY"];
  const places = {
    "a log": JSON.stringify(muster.logs),
    "an execution's history": JSON.stringify([...muster.histories.values()]),
    "the store": JSON.stringify(muster.store.items()),
    "a response, an event or a chat message": JSON.stringify([utterances, simulator.chat.messages]),
  };
  for (const [place, text] of Object.entries(places))
    for (const needle of needles) if (text.includes(needle)) yield `${place} holds "${needle}"`;
}
