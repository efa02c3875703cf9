import { COMMAND, median, timed } from './measure.js';

const ROUNDS = 21;

export async function benchmarkStart() {
  const [empty, help] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    empty.push(await timed(process.execPath, ['-e', '']));
    help.push(await timed(process.execPath, [COMMAND, '--help']));
  }
  const [theirs, ours] = [median(empty).seconds, median(help).seconds];
  console.log(
    `\nmetaferry --help: ${(ours * 1000).toFixed(0)} ms, ${(ours / theirs).toFixed(1)} × an empty Node script.`,
  );
}
