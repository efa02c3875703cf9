import type { ObjectKind } from '../model/objects.js';
import type { Remarks } from '../rewrite/remarks.js';
import { compareText } from '../support/collections.js';
import { explain, type MetaferryError } from '../support/errors.js';
import { maskSecrets } from '../support/secrets.js';
import type { Notice } from './changes.js';

const PARTITIONS_NAMED = 20;

type Remark = Omit<Notice, 'kind' | 'name'>;

/** Is given each conflict and failure singly, before any is summed up with others. */
export type ProblemListener = (problem: Notice) => void;

/** Gathers notices. Those on one table's partitions for one reason become one, so they stay few. */
export class Notices {
  readonly #byReason = new Map<string, Notice>();

  readonly #onProblem: ProblemListener | undefined;

  constructor(onProblem?: ProblemListener) {
    this.#onProblem = onProblem;
  }

  add(kind: ObjectKind, name: string, remark: Remark): void {
    if (isProblem(remark)) this.#onProblem?.({ kind, name, ...remark });
    this.#merge(kind, name, remark);
  }

  #merge(kind: ObjectKind, name: string, remark: Remark): void {
    // Messages about partitions differ in their details; the first stands for all.
    const reason =
      kind === 'partition' ? remark.message.replace(/\d[\d,]*|U\+\w+|\S+:\/\S*/g, '').slice(0, 80) : remark.message;
    const key = [name, kind, remark.type, remark.code, remark.field, reason].join('\0');
    const known = this.#byReason.get(key);
    if (known === undefined) {
      this.#byReason.set(key, { kind, name, ...remark, message: maskSecrets(remark.message) });
    } else if (known.count !== undefined) {
      const partitions = [...(known.partitions ?? []), ...(remark.partitions ?? [])].slice(0, PARTITIONS_NAMED);
      this.#byReason.set(key, { ...known, count: known.count + (remark.count ?? 1), partitions });
    }
  }

  addForPartition(table: string, partition: string, remark: Remark): void {
    this.add('partition', table, { ...remark, count: 1, partitions: [partition] });
  }

  addAll(other: Notices): void {
    for (const { kind, name, ...remark } of other.#byReason.values()) this.#merge(kind, name, remark);
  }

  remarksOn(kind: ObjectKind, name: string): Remarks {
    return {
      warn: (code, message) => this.add(kind, name, { type: 'warning', code, message }),
      lose: (field, message) => this.add(kind, name, { type: 'loss', code: 'does-not-fit', field, message }),
    };
  }

  list(): Notice[] {
    return [...this.#byReason].sort(([a], [b]) => compareText(a, b)).map(([, notice]) => notice);
  }
}

export function remarkOf(error: MetaferryError): Remark {
  return { type: error.code === 'conflict' ? 'conflict' : 'failure', code: error.code, message: explain(error) };
}

export function isProblem({ type }: Pick<Notice, 'type'>): boolean {
  return type === 'conflict' || type === 'failure';
}
