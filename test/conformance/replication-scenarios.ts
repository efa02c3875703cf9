// The cases of Hive's own TestTableLevelReplicationScenarios, except those about ACID data, with every table external.
// Each step is: what happens in the source; the policy after the database's name; the target's tables afterwards.
// `a` creates a table, `-a` drops it, `a>b>c` renames it, and `+a` adds a partition.
const P = ".'in[0-9]+'.'out[0-9]+'";
const ALL = '';

export const SCENARIOS = {
  'an include list': [['t1 t2 t3 t4 t5', ".'t1|t4|t5'", 't1 t4 t5']],
  'include and exclude lists': [['t1 t11 t2 t3 t100', ".'(t1*)|t3'.'t100'", 't1 t11 t3']],
  'an include list, after an empty bootstrap': [
    ['', ALL, ''],
    ['t1 t2 t3 t4 t5', ".'t1|t5'", 't1 t5'],
  ],
  'both lists, and then the whole database': [
    ['', ALL, ''],
    ['t1 t11 t2 t3 t111', ".'t1+|t2'.'t11|t3'", 't1 t111 t2'],
    ['', ALL, 't1 t11 t111 t2 t3'],
  ],
  'patterns that mean everything': [
    ['t1 t200 t3333', ".'.*?'", 't1 t200 t3333'],
    ['', ALL, 't1 t200 t3333'],
  ],
  'letter case': [
    ['a1 aA11 B2 Cc3', ".'.*a1+|cc3|B2'.'AA1+|b2'", 'a1 cc3'],
    ['', ".'.*a1+|cc3|B2'.'AA1+'", 'a1 b2 cc3'],
  ],
  'external tables': [['a1 b2 a2 b1', ".'a[0-9]+|b2'.'a1'", 'a2 b2']],
  'replacing the policy': [
    ['t1 t2 t3 t4 t5', ".'t1|t4'", 't1 t4'],
    ['t6', ".'t1|t3|t6'", 't1 t3 t6'],
    ['', ALL, 't1 t2 t3 t4 t5 t6'],
    ['', ".'.*?'.'t[3-5]+'", 't1 t2 t6'],
  ],
  'replacing the exclude list': [
    ['a1 b1 c1', ".'a[0-9]+|b[0-9]+'.'b1'", 'a1'],
    ['', ".'a[0-9]+|b[0-9]+'.'a2'", 'a1 b1'],
  ],
  'replacing the policy, with external tables': [
    ['a1 b1 a2 b2 c2', ".'a[0-9]+|b1'.'a1'", 'a2 b1'],
    ['', ".'a[0-9]+|b[0-9]+'.'a2|b1'", 'a1 b2'],
    ['', ".'[a-z]+[0-9]+'.'b[0-9]+'", 'a1 a2 c2'],
  ],
  'renames into, within and out of the policy': [
    ['in1 in2 out3 out4 out5 out6', P, 'in1 in2'],
    ['out3>in3 out4>in4 out5>in5', P, 'in1 in2 in3 in4 in5'],
    ['in3>in7>in8 in4>out9 in5>out10>in11', P, 'in1 in11 in2 in8'],
    ['in8>in12 out9>in13>in14 in2>out200>in200 in1>out100>in100 -in100', P, 'in11 in12 in14 in200'],
  ],
  'changes while a table is outside': [
    ['in1 in100', P, 'in1 in100'],
    ['in1>out1 +out1 out1>in4 in100>out100 +out100 out100>in400', P, 'in4 in400'],
  ],
  'renames of external tables': [
    ['in1 out4 in2 out5 in3 out6', P, 'in1 in2 in3'],
    ['out4>in4 out5>in5', P, 'in1 in2 in3 in4 in5'],
    ['out6>in6 in5>out7>in7 in1>out10>in11', P, 'in11 in2 in3 in4 in6 in7'],
  ],
  'renames while the policy is replaced': [
    ['', ".'in[0-9]+|out4|out5|out1500'", ''],
    [
      'in1 in2 out3 out4 out10 out11 out1500 out4>in5 out3>in6 in1>out5 in2>in7 out1500>out1501 out10>in10 -in10 out11>out12>in12',
      ".'in[0-9]+|out1500|in2'",
      'in12 in5 in6 in7',
    ],
  ],
  'every kind of rename under two new policies': [
    [
      'in1 in2 in100 in200 in300 in400 out3 out4 out5 out500 out3000 out4000 out4001',
      ".'in[0-9]+|out5000|out5001'.'in100|in200|in305'",
      'in1 in2 in300 in400',
    ],
    [
      'in200>in2000 in400>out400 out500>in500 out3000>in3000 in1>out7 in300>in301>in305 out3>in8 out4>in9 -in9 out5>in10>out11 -out11 out4000>out5000>in5000 out4001>out5001>out5002',
      ".'in[0-9]+|out3000'.'in2'",
      'in100 in2000 in3000 in305 in500 in5000 in8',
    ],
    [
      'in100>in12 in2000>out12 out400>in400 out7>in1 in305>in301>in300 in8>out3 -out3',
      ALL,
      'in1 in12 in2 in300 in3000 in400 in500 in5000 out12 out5002',
    ],
  ],
  'from the whole database to a policy and back': [
    ['in1 out4 in2 out5', ALL, 'in1 in2 out4 out5'],
    ['in7 out10 in8 out11 out4>in4 out5>in5', ".'in[0-9]+'.'in8'", 'in1 in2 in4 in5 in7'],
    ['in4>out4 in5>out5', ALL, 'in1 in2 in7 in8 out10 out11 out4 out5'],
  ],
  'a swap': [
    ['a b +a', ALL, 'a b'],
    ['a>t b>a t>b', ALL, 'a b'],
  ],
};

/** Does a step's changes through an author: anything with `create`, `drop`, `rename` and `addPartition`. */
export async function perform(author, database, changes) {
  for (const change of changes.toLowerCase().split(' ').filter(Boolean)) {
    const names = change
      .replace(/^[+-]/, '')
      .split('>')
      .map((name) => `${database}.${name}`);
    if (change.startsWith('-')) await author.drop(names[0]);
    else if (change.startsWith('+')) await author.addPartition(names[0], 'later/1');
    else if (names.length === 1) await author.create(names[0]).then(() => author.addPartition(names[0], 'first'));
    else for (const [index, to] of names.slice(1).entries()) await author.rename(names[index], to);
  }
}
