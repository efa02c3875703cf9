// Finds the names in a query that may belong to the catalog. It follows just enough of the grammar to tell a table
// from a column: `sales.amount` is a table only where a table can stand.
import { type Token, ViewTextError } from './sql-tokens.js';

export interface DottedName {
  readonly role: 'table' | 'function' | 'column';
  readonly parts: readonly Token[];
  /** For a table without an alias: where in the text one could be put. */
  readonly aliasPosition?: number;
}

interface Scope {
  clause: 'start' | 'from' | 'with' | 'other';
  sawSelect: boolean;
  expectsTable: boolean;
  /** Names that a `WITH` here defines; they hide tables from the end of their definition on. */
  readonly commonTables: Set<string>;
  defining?: string;
  recursive?: boolean;
}

const words = (text: string): Set<string> => new Set(text.split(' '));
const ENDS_FROM = words(
  'where group having order limit union intersect except minus window cluster distribute sort qualify offset fetch',
);
const NOT_A_TABLE = words('select with values from unnest lateral table');
const NOT_AN_ALIAS = new Set([
  ...ENDS_FROM,
  ...words('join inner left right full cross natural semi anti on using lateral select pivot unpivot'),
]);
const SET_OPERATORS = words('union all distinct intersect except minus');
const DEEPEST_NESTING = 500;

const isName = (token: Token | undefined): token is Token => token?.kind === 'word' || token?.kind === 'quoted';
const is = (token: Token | undefined, value: string): boolean => token?.value === value && token.kind !== 'quoted';

export function findNames(tokens: readonly Token[]): DottedName[] {
  const names: DottedName[] = [];
  const newScope = (inFrom: boolean): Scope => ({
    clause: inFrom ? 'from' : 'start',
    sawSelect: false,
    expectsTable: inFrom,
    commonTables: new Set(),
  });
  const outer: Scope[] = [];
  let scope = newScope(false);
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as Token;
    if (is(token, '(')) {
      if (outer.push(scope) > DEEPEST_NESTING) {
        throw new ViewTextError(`it is nested more than ${DEEPEST_NESTING} deep`);
      }
      const inner = newScope(scope.expectsTable);
      if (!scope.expectsTable && isCall(tokens[index - 1])) inner.clause = 'other';
      scope.expectsTable = false;
      scope = inner;
    } else if (is(token, ')')) {
      const enclosing = outer.pop();
      if (!enclosing) throw new ViewTextError('a ")" has no "(" before it');
      scope = enclosing;
      if (scope.defining !== undefined && !is(tokens[index + 1], 'as')) scope.commonTables.add(scope.defining);
    } else if (is(token, '[')) {
      outer.push(scope);
      scope = { ...newScope(false), clause: 'other' };
    } else if (is(token, ']')) {
      scope = outer.pop() ?? scope;
    } else if (is(token, ',')) {
      scope.expectsTable = scope.clause === 'from';
      if (scope.clause === 'with') scope.defining = undefined;
    } else if (isName(token)) {
      const parts = [token];
      while (is(tokens[index + 1], '.') && (isName(tokens[index + 2]) || is(tokens[index + 2], '*'))) {
        index += 2;
        parts.push(tokens[index] as Token);
      }
      if (scope.expectsTable && is(token, 'identifier') && is(tokens[index + 1], '(')) {
        throw new ViewTextError('it names a table through IDENTIFIER(…)');
      }
      const isKeyword = parts.length === 1 && token.kind === 'word';
      if (scope.expectsTable && !(isKeyword && NOT_A_TABLE.has(token.value)) && !is(tokens[index + 1], '(')) {
        scope.expectsTable = false;
        const hidden = parts.length === 1 && [scope, ...outer].some((s) => s.commonTables.has(token.value));
        if (!hidden) names.push({ role: 'table', parts, aliasPosition: aliasPosition(tokens, index) });
      } else if (parts.length > 1) {
        scope.expectsTable = false;
        names.push({ role: is(tokens[index + 1], '(') ? 'function' : 'column', parts });
      } else {
        advance(scope, tokens, index);
      }
    }
  }
  if (outer.length > 0) throw new ViewTextError('a "(" is never closed');
  return names;
}

/** In `trim(FROM t.c)`, unlike `AS (FROM db.t SELECT …)`, the `FROM` starts no clause. */
function isCall(before: Token | undefined): boolean {
  return isName(before) && !['as', 'in', 'exists', 'union', 'all'].includes(before.value);
}

/** Moves a scope on past a single word. */
function advance(scope: Scope, tokens: readonly Token[], index: number): void {
  const token = tokens[index] as Token;
  const word = token.kind === 'word' ? token.value : '';
  const previous = tokens[index - 1];
  const next = tokens[index + 1];
  const wasAtStart = scope.clause === 'start' || scope.expectsTable;
  scope.expectsTable = false;
  if (word === 'select') {
    Object.assign(scope, { clause: 'other', sawSelect: true, defining: undefined });
  } else if (word === 'from') {
    const isComparison = is(previous, 'distinct') && (is(tokens[index - 2], 'is') || is(tokens[index - 2], 'not'));
    if (!isComparison && (scope.sawSelect || wasAtStart || scope.clause === 'with')) {
      Object.assign(scope, { clause: 'from', expectsTable: true, defining: undefined });
    }
  } else if (
    word === 'join' ||
    (word === 'table' && isName(next) && (wasAtStart || SET_OPERATORS.has(previous?.value ?? '')))
  ) {
    Object.assign(scope, { clause: 'from', expectsTable: true });
  } else if (word === 'with' && (wasAtStart || is(previous, '('))) {
    scope.clause = 'with';
  } else if (scope.clause === 'with') {
    if (word === 'recursive' && is(previous, 'with')) scope.recursive = true;
    else scope.defining ??= token.value;
    if (scope.recursive && scope.defining !== undefined) scope.commonTables.add(scope.defining);
  } else if (ENDS_FROM.has(word) || word === 'values' || (word === 'lateral' && is(next, 'view'))) {
    // After `LATERAL VIEW` and `VALUES`, commas part column aliases and rows.
    if (!is(previous, 'as')) scope.clause = 'other';
  }
}

function aliasPosition(tokens: readonly Token[], nameEnd: number): number | undefined {
  let last = nameEnd;
  if (is(tokens[last + 1], 'tablesample') && is(tokens[last + 2], '(')) {
    last += 2;
    for (let depth = 1; depth > 0 && last + 1 < tokens.length; ) {
      last++;
      depth += Number(is(tokens[last], '(')) - Number(is(tokens[last], ')'));
    }
  }
  const next = tokens[last + 1];
  const hasAlias = isName(next) && !(next.kind === 'word' && NOT_AN_ALIAS.has(next.value)) && !is(next, 'tablesample');
  return hasAlias ? undefined : tokens[last]?.end;
}
