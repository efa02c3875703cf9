import { vi } from 'vitest';

/** Waits until the assertions in `check` hold. */
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
