import type { ObjectKind } from '../model/objects.js';
import type { Action } from '../plan/changes.js';

/** Hears what became of each single object, where a report sums them up. */
export interface Journal {
  /** A partition's name is `database.table/key=value`. `failure` is left out for a write that was made. */
  written(action: Action, kind: ObjectKind, name: string, failure?: string): void;
}
