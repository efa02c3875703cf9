import { differences, IGNORE_SERVER_SET } from '../model/differences.js';
import { MetaferryError } from '../support/errors.js';
import { listSome } from '../support/text.js';

/** For a writer that has just read an object again: refuses to overwrite what someone changed after the plan. */
export function requireUnchanged<T extends object>(planned: T, current: T | undefined): asserts current is T {
  if (current === undefined) throw changedMeanwhile('it was dropped');
  const fields = differences(planned, current, IGNORE_SERVER_SET).map(({ field }) => field);
  if (fields.length > 0) throw changedMeanwhile(`${listSome(fields)} changed`);
}

export function changedMeanwhile(what: string): MetaferryError {
  return new MetaferryError('conflict', `${what} in the target after the plan was made`, 'Run again to plan afresh.');
}
