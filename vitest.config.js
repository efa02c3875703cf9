import { defineConfig } from 'vitest/config';
import { CLOUD_ENVIRONMENT } from './test/stand-ins/service.js';

export default defineConfig({
  test: {
    env: CLOUD_ENVIRONMENT,
    setupFiles: 'test/support/records-place.ts',
    include: ['test/**/*.test.ts'],
    exclude: ['test/real/**'],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    // Many of these wait more than they work.
    maxWorkers: 3,
  },
});
