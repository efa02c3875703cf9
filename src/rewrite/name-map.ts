import { foldName } from '../model/names.js';
import { invalidInput } from '../support/errors.js';
import type { Mapping } from './location-map.js';

export interface NameMapOptions {
  readonly mapDatabases?: readonly Mapping[];
  /** For each database that `mapDatabases` does not name. */
  readonly databasePrefix?: string;
  readonly tablePrefix?: string;
}

/** From names in the source to names in the target, which are in lower case, and back. */
export class NameMap {
  readonly #databases = new Map<string, string>();
  readonly #databasePrefix: string;
  readonly #tablePrefix: string;

  constructor({ mapDatabases = [], databasePrefix = '', tablePrefix = '' }: NameMapOptions) {
    this.#databasePrefix = foldName(databasePrefix);
    this.#tablePrefix = foldName(tablePrefix);
    for (const name of [databasePrefix, tablePrefix, ...mapDatabases.map(({ to }) => to)]) {
      if (!/^[\p{L}\p{N}_-]*$/u.test(name)) {
        throw invalidInput(`"${name}" cannot be part of a name.`, 'Use letters, digits, "_" and "-".');
      }
    }
    for (const { from, to } of mapDatabases) {
      if (from === '' || to === '') throw invalidInput(`The database mapping ${from}=${to} lacks a name.`);
      if ((this.#databases.get(foldName(from)) ?? foldName(to)) !== foldName(to)) {
        throw invalidInput(`The database ${from} is mapped twice, to different names.`, 'Keep one of the mappings.');
      }
      this.#databases.set(foldName(from), foldName(to));
    }
  }

  get isEmpty(): boolean {
    return this.#databases.size === 0 && this.#databasePrefix === '' && this.#tablePrefix === '';
  }

  get mappedDatabases(): string[] {
    return [...this.#databases.keys()];
  }

  database(name: string): string {
    return this.#databases.get(foldName(name)) ?? this.#databasePrefix + foldName(name);
  }

  table(name: string): string {
    return this.#tablePrefix + foldName(name);
  }

  /** The names in the source that would become this database of the target. */
  sourceDatabases(target: string): string[] {
    const candidates = new Set([...this.#databases.keys(), target.slice(this.#databasePrefix.length)]);
    return [...candidates].filter((name) => name !== '' && this.database(name) === target);
  }

  sourceTable(target: string): string | undefined {
    const name = target.slice(this.#tablePrefix.length);
    return name !== '' && this.table(name) === target ? name : undefined;
  }
}

export function nameCollision(kinds: string, first: string, second: string, name: string): Error {
  return invalidInput(
    `The ${kinds} ${first} and ${second} would both become ${name} in the target.`,
    'Leave one out of the policy, or give it another name.',
  );
}
