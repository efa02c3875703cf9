import type { CommandDefinition } from '../command.js';
import { EXIT } from '../exit-codes.js';
import {
  addCommonFlags,
  addComparisonFlags,
  addRewriteFlags,
  addSelectionFlags,
  bothSides,
  diffOptions,
} from '../flags.js';

export const diff: CommandDefinition = {
  usage: 'diff <source> <target>',
  summary: 'show how the target differs from what sync would make of the source',
  examples: ['diff mysql://hive@db:3306/hivemeta sqlite:replica.db --policy sales'],
  addFlags(command) {
    addSelectionFlags(command);
    addRewriteFlags(command);
    addComparisonFlags(command);
    addCommonFlags(command, ['source', 'target']);
  },
  async run([source = '', target = ''], flags, console) {
    const [job, { diffLines }, { printLocations, printPlan }] = await Promise.all([
      import('../../job/diff.js'),
      import('../../report/run-text.js'),
      import('../running.js'),
    ]);
    const report = await job.diff({ ...diffOptions(flags, console), ...bothSides(source, target, flags, console) });
    printPlan(console, report, (paint) => diffLines(report, paint));
    printLocations(console, report);
    console.printJson(report);
    return report.status === 'equal' ? EXIT.done : EXIT[report.status];
  },
};
