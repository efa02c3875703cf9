import { MetaferryError } from '../support/errors.js';

export interface Page<T> {
  readonly items: readonly T[];
  readonly next?: string | null;
}

/** Follows a listing to its end. A short or empty page is not the end: only a missing token is. */
export async function* pagesOf<T>(
  fetch: (token: string | undefined) => Promise<Page<T>>,
): AsyncGenerator<readonly T[]> {
  const seen = new Set<string>();
  for (let token: string | undefined; ; ) {
    const { items, next } = await fetch(token);
    if (items.length > 0) yield items;
    if (!next) return;
    if (seen.has(next)) {
      throw new MetaferryError('rejected', 'the service gave the same page token twice, so its listing has no end');
    }
    seen.add(next);
    token = next;
  }
}

/** The pages of several listings as they arrive. Each listing runs at most one page ahead. */
export async function* interleave<T>(listings: readonly AsyncIterator<T>[]): AsyncGenerator<T> {
  const advance = (listing: AsyncIterator<T>): void => {
    const next = listing.next().then((result) => ({ listing, result }));
    // Its failure is thrown by the race below, unless another's comes first.
    next.catch(() => {});
    pending.set(listing, next);
  };
  const pending = new Map<AsyncIterator<T>, Promise<{ listing: AsyncIterator<T>; result: IteratorResult<T> }>>();
  listings.forEach(advance);
  try {
    while (pending.size > 0) {
      const { listing, result } = await Promise.race(pending.values());
      pending.delete(listing);
      if (result.done) continue;
      advance(listing);
      yield result.value;
    }
  } finally {
    await Promise.allSettled(pending.values());
  }
}
