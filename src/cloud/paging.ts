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
