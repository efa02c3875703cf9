import { failsAlone, type MetaferryError } from '../support/errors.js';
import type { ItemFailure } from './catalog.js';

/**
 * For a catalog that takes or refuses a batch as a whole. A batch refused for its contents is halved until the items
 * to blame stand alone, so that all the others are written.
 */
export async function isolateFailures<I, T>(
  items: readonly I[],
  write: (some: readonly I[]) => Promise<readonly ItemFailure<T>[]>,
  reported: (item: I) => T,
  isAboutAnItem: (error: MetaferryError) => boolean = ({ code }) => code === 'rejected',
): Promise<readonly ItemFailure<T>[]> {
  try {
    return await write(items);
  } catch (error) {
    if (!failsAlone(error)) throw error;
    if (items.length === 1 || !isAboutAnItem(error)) return items.map((item) => ({ item: reported(item), error }));
    const middle = Math.ceil(items.length / 2);
    const first = await isolateFailures(items.slice(0, middle), write, reported, isAboutAnItem);
    return [...first, ...(await isolateFailures(items.slice(middle), write, reported, isAboutAnItem))];
  }
}

export function itself<T>(item: T): T {
  return item;
}
