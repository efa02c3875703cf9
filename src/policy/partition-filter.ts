import type { Partition, Table } from '../model/objects.js';
import { compareText } from '../support/collections.js';
import { invalidInput } from '../support/errors.js';
import { compileGlob } from './matcher.js';

type Test = (value: string) => boolean;

interface Condition {
  readonly text: string;
  readonly appliesTo: (table: Table) => boolean;
  readonly key: string;
  readonly holds: Test;
}

const FORM =
  /^(?:([^\s:=<>!]+\.[^\s:=<>!]+)\s*:\s*)?([^\s:=<>!]+)(?:\s*(<=|>=|!=|<>|==?|<|>)\s*(\S.*)|\s+(not\s+)?in\s*\((.*)\))$/is;
const ORDERS: Record<string, (order: number) => boolean> = {
  '=': (order) => order === 0,
  '==': (order) => order === 0,
  '!=': (order) => order !== 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};
const NUMBER = /^-?\d+(\.\d+)?$/;
const DAY_MS = 86_400_000;
const LONGEST_FILTER = 20_000;

/** Which partitions a run is about. Each condition applies to the tables that have its key, and all must hold. */
export class PartitionFilter {
  readonly #conditions: readonly Condition[];
  readonly #unused: Set<Condition>;

  constructor(texts: readonly string[], now = Date.now()) {
    this.#conditions = texts.map((text) => parseCondition(text.trim(), now));
    this.#unused = new Set(this.#conditions);
  }

  /** `table` has its name in the source. Undefined when no condition concerns it. */
  forTable(table: Table): ((partition: Partition) => boolean) | undefined {
    const tests = this.#conditions.flatMap((condition) => {
      const index = table.partitionKeys.findIndex(({ name }) => name.toLowerCase() === condition.key);
      if (index < 0 || !condition.appliesTo(table)) return [];
      this.#unused.delete(condition);
      return [({ values }: Partition) => condition.holds(values[index] ?? '')];
    });
    return tests.length === 0 ? undefined : (partition) => tests.every((test) => test(partition));
  }

  warnings(): string[] {
    return [...this.#unused].map(
      ({ text, key }) => `The partition filter "${text}" did nothing: no table that it covers has the key ${key}.`,
    );
  }
}

function parseCondition(text: string, now: number): Condition {
  const refuse = (problem: string): Error =>
    invalidInput(
      `Cannot read the partition filter "${text.slice(0, 200)}": ${problem}.`,
      'Write "dt >= today-7d", "region in (eu, us)" or "sales.orders: hour < 12", one condition each.',
    );
  const [, tables, key, operator, operand, negated, list] = (text.length <= LONGEST_FILTER && FORM.exec(text)) || [];
  if (key === undefined) throw refuse('it is not a key, a comparison and a value');
  const comparisonWith = (literal: string, order: (order: number) => boolean): Test => {
    const quoted = /^'([^']*)'$|^"([^"]*)"$/.exec(literal);
    const days = /^today\s*(?:([+-])\s*(\d{1,5})\s*d(?:ays?)?)?$/i.exec(literal);
    if (days) return comparisonWithDay(now + Number(`${days[1] ?? ''}${days[2] ?? 0}`) * DAY_MS, order);
    if (!quoted && /^(today|now|yesterday)\b|^-\d+d$|[\s'"=<>]|^$/i.test(literal)) {
      throw refuse(`${literal || 'nothing'} is not a value; quote it if it is text`);
    }
    const wanted = quoted ? (quoted[1] ?? quoted[2] ?? '') : literal;
    if (quoted || !NUMBER.test(wanted)) return (value) => order(compareText(value, wanted));
    return (value) => NUMBER.test(value) && order(compareNumbers(value, wanted));
  };
  let holds: Test;
  if (list === undefined) {
    holds = comparisonWith(operand?.trim() ?? '', ORDERS[operator ?? ''] ?? (() => false));
  } else {
    const members = (list.match(/(?:'[^']*'|"[^"]*"|[^,])+/g) ?? ['']).map((member) =>
      comparisonWith(member.trim(), (order) => order === 0),
    );
    holds = (value) => members.some((member) => member(value)) !== Boolean(negated);
  }
  const isNamed = compileGlob(tables ?? '*');
  return { text, key: key.toLowerCase(), holds, appliesTo: ({ database, name }) => isNamed(`${database}.${name}`) };
}

/** Ids can be too long for a double. */
function compareNumbers(a: string, b: string): number {
  return (a + b).includes('.') ? Number(a) - Number(b) : Number(BigInt(a) - BigInt(b));
}

/** Days are UTC's. A value that does not start with a date passes no comparison with one. */
function comparisonWithDay(time: number, order: (order: number) => boolean): Test {
  const wanted = new Date(time).toISOString().slice(0, 10).replaceAll('-', '');
  return (value) => {
    const [, year, , month, day] = /^(\d{4})([-/_.]?)(0[1-9]|1[0-2])\2([0-3]\d)/.exec(value) ?? [];
    return year !== undefined && order(compareText(`${year}${month}${day}`, wanted));
  };
}
