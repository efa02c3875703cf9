import { defineConfig } from 'vitest/config';
import { CLOUD_ENVIRONMENT } from './test/stand-ins/service.js';

export default defineConfig({
  test: {
    env: CLOUD_ENVIRONMENT,
    setupFiles: 'test/support/records-place.ts',
    include: ['test/real/**/*.test.ts'],
    globalSetup: 'test/real/setup.js',
    testTimeout: 300_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
  },
});
