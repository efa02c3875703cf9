import { afterAll, expect, test } from 'vitest';
import { conformance } from './suite.js';

const ROUGH = { oddPages: true, throttleEvery: 11, dropReplyEvery: 7, failItemEvery: 211, errorsInside: true };

/** The conformance suite on a stand-in, once calm and once rough. */
export async function cloudConformance(name, start) {
  const [calm, rough] = [await start(), await start(ROUGH)];
  afterAll(calm.close);
  afterAll(rough.close);
  conformance(name, { empty: () => calm.newCatalog().address, generatedRuns: 20, holdsConstraints: false });
  conformance(`${name}, paging oddly, throttling, dropping replies and failing items`, {
    empty: () => rough.newCatalog().address,
    direct: (work) => rough.behaviour.calmly(work),
    generatedRuns: 3,
    holdsConstraints: false,
  });
  test(`${name} really was rough`, () => expect(rough.behaviour.injected).toBeGreaterThan(100));
}
