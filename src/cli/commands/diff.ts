import type { CommandDefinition } from '../command.js';
import { bothSides, diffOptions } from '../flag-options.js';

import { addCommonFlags, addComparisonFlags, addReportFlag, addRewriteFlags, addSelectionFlags } from '../flags.js';

export const diff: CommandDefinition = {
  examples: ['diff mysql://hive@db:3306/hivemeta sqlite:replica.db --policy sales'],
  addFlags(command) {
    addSelectionFlags(command);
    addRewriteFlags(command);
    addComparisonFlags(command);
    addCommonFlags(command, ['source', 'target']);
    addReportFlag(command);
  },
  async run([source = '', target = ''], flags, console) {
    const options = { ...diffOptions(flags, console), ...bothSides(source, target, flags, console) };
    return (await import('../running.js')).runAlone(
      { name: 'diff', command: 'diff', page: flags.report, options },
      console,
    );
  },
};
