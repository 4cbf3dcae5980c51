export const QUANTITY = /^(\d+(?:\.\d+)?(?:e\d+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$/;

const SCALES: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
};

/** The value of a Kubernetes quantity such as `500m` or `64Gi`. A missing or unreadable one counts as none. */
export function quantityValue(quantity: string | undefined): number {
  const [, digits = "0", suffix = ""] = QUANTITY.exec(quantity ?? "") ?? [];
  return Number(digits) * (SCALES[suffix] ?? 1);
}
