import type { DiffOptions, ExportOptions } from '../options.js';
import type { Job } from '../pipeline.js';

/** One job of a file, ready to run. */
export type LoadedJob = { readonly name: string } & (
  | { readonly command: 'sync'; readonly options: Job; readonly reportsTotals?: boolean }
  | { readonly command: 'diff'; readonly options: DiffOptions }
  | { readonly command: 'export'; readonly options: ExportOptions }
);

/** What reading a file needs to know of its surroundings. */
export interface Surroundings {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly warn: (message: string) => void;
}
