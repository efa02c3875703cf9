import { canonicalLocation, pathBelow, schemeOf, withoutTrailingSlash } from '../model/locations.js';
import { invalidInput } from '../support/errors.js';

export interface Mapping {
  readonly from: string;
  readonly to: string;
}

/** Reads `FROM=TO`. Locations hold `=` themselves, as in `dt=2026`, so the split is where a second location starts. */
export function splitMapping(text: string): Mapping | undefined {
  const beforeLocation = text.search(/=(?=[a-z][a-z0-9+.-]*:\/|\/)/i);
  const at = beforeLocation >= 0 ? beforeLocation : text.indexOf('=');
  return at <= 0 || at === text.length - 1
    ? undefined
    : { from: text.slice(0, at).trim(), to: text.slice(at + 1).trim() };
}

/** Replaces location prefixes, on path boundaries. The longest matching prefix wins, and only it applies. */
export class LocationMap {
  readonly #rules: readonly Mapping[];
  readonly #used = new Set<string>();

  constructor(rules: readonly Mapping[]) {
    const targets = new Map<string, string>();
    for (const { from, to } of rules) {
      for (const side of [from, to]) {
        if (!/^(?:[a-z][a-z0-9+.-]*:)?\//i.test(side)) {
          throw invalidInput(
            `The location mapping ${from}=${to} has "${side}" where a location belongs.`,
            'Write whole locations, such as hdfs://namenode:8020/warehouse=s3://lake/warehouse.',
          );
        }
      }
      const root = withoutTrailingSlash(canonicalLocation(from));
      const target = withoutTrailingSlash(to);
      if ((targets.get(root) ?? target) !== target) {
        throw invalidInput(`The location ${from} is mapped twice, to different places.`, 'Keep one of the mappings.');
      }
      // A bare scheme, as in `oss://=s3://`, keeps its slashes in the rest of the location.
      targets.set(root, target);
    }
    this.#rules = [...targets].map(([from, to]) => ({ from, to })).sort((a, b) => b.from.length - a.from.length);
  }

  get isEmpty(): boolean {
    return this.#rules.length === 0;
  }

  map(location: string): string {
    if (location === '') return location;
    for (const { from, to } of this.#rules) {
      const rest = pathBelow(from, location);
      if (rest === undefined) continue;
      this.#used.add(from);
      return to + rest;
    }
    return location;
  }

  /** The prefixes that no location has had so far. */
  get unused(): string[] {
    return this.#rules.map(({ from }) => from).filter((from) => !this.#used.has(from));
  }

  /** A mapped prefix that still stands somewhere inside `text`. */
  mentionIn(text: string): string | undefined {
    return this.#rules.find(({ from, to }) => {
      if (schemeOf(from) === undefined) return false;
      for (let at = text.indexOf(from); at >= 0; at = text.indexOf(from, at + 1)) {
        const isAlreadyMapped = to.startsWith(from) && text.startsWith(to, at);
        if (!isAlreadyMapped && !/[\w.-]/.test(text[at + from.length] ?? '')) return true;
      }
      return false;
    })?.from;
  }
}
