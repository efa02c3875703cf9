// Keeps the default records of every test's runs, and of the commands that it starts, out of the user's home.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'metaferry-records-'));
process.env.METAFERRY_RECORDS = folder;
afterAll(() => rmSync(folder, { recursive: true, force: true }));
