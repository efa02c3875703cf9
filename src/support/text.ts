import { invalidInput } from './errors.js';

export function formatNumber(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first few names, and how many of `total` are left out. */
export function listSome(names: readonly string[], total = names.length, most = 10): string {
  const shown = names.slice(0, most);
  return shown.join(', ') + (total > shown.length ? ` and ${formatNumber(total - shown.length)} more` : '');
}

/** The candidate that `word` is most likely a misspelling of, if any is near. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.max(2, Math.floor(word.length / 3) + 1));
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - word.length) >= bestDistance) continue;
    const distance = editDistance(word.toLowerCase(), candidate.toLowerCase());
    if (distance < bestDistance) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best;
}

function editDistance(a: string, b: string): number {
  let twoBack: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? twoBack[j - 2] : undefined;
      const replaced = (previous[j - 1] ?? 0) - Number(a[i - 1] === b[j - 1]);
      row.push(1 + Math.min(previous[j] ?? 0, row[j - 1] ?? 0, replaced, swapped ?? Infinity));
    }
    twoBack = previous;
    previous = row;
  }
  return previous[b.length] ?? 0;
}

const SECONDS_IN: Readonly<Record<string, number>> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };

/** `90s`, `10m`, `6h` or `1d`, in seconds. A bare number is seconds. */
export function parseDuration(text: string): number {
  const [, count, unit = ''] = /^(\d*\.?\d+)\s*([smhd]?)$/.exec(text.trim().toLowerCase()) ?? [];
  if (Number(count) > 0) return Number(count) * (SECONDS_IN[unit] ?? 1);
  throw invalidInput(`"${text}" is no length of time.`, 'Write one such as 90s, 10m, 6h or 1d.');
}

/** People write one key as `batchSize`, `batch_size` or `BATCH-SIZE`. */
export function foldKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}
