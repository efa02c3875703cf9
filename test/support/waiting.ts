import { vi } from 'vitest';

/** Waits until the assertions in `check` hold. */
export const eventually = (check, timeout = 60_000) => vi.waitFor(check, { timeout, interval: 50 });
