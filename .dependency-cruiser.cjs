// What each folder of src/ may import, besides itself and `support`. See docs/architecture.md.
const LAYERS = {
  support: [],
  model: [],
  cloud: [],
  storage: ['cloud'],
  policy: ['model'],
  catalog: ['model'],
  rewrite: ['model', 'catalog'],
  plan: ['model', 'catalog', 'policy', 'rewrite'],
  apply: ['model', 'catalog', 'plan'],
  backends: ['cloud', 'model', 'catalog', 'policy', 'rewrite', 'storage'],
  job: ['cloud', 'model', 'catalog', 'policy', 'rewrite', 'storage', 'plan', 'apply', 'backends'],
  follow: ['cloud', 'model', 'catalog', 'policy', 'rewrite', 'plan', 'apply', 'job'],
  fanout: ['cloud', 'model', 'catalog', 'policy', 'rewrite', 'storage', 'plan', 'backends', 'job', 'follow'],
  report: ['model', 'catalog', 'plan', 'job', 'follow'],
  cli: ['model', 'catalog', 'policy', 'rewrite', 'storage', 'plan', 'job', 'follow', 'fanout', 'report'],
};

module.exports = {
  forbidden: [
    ...Object.entries(LAYERS).map(([layer, below]) => ({
      name: `layer-${layer}`,
      severity: 'error',
      from: { path: `^src/${layer}/` },
      to: { path: '^src/', pathNot: `^src/(${[layer, 'support', ...below].join('|')})/` },
    })),
    {
      name: 'every-folder-is-a-layer',
      severity: 'error',
      from: { path: '^src/[^/]+/', pathNot: `^src/(${Object.keys(LAYERS).join('|')})/` },
      to: {},
    },
    {
      name: 'backends-stand-apart',
      severity: 'error',
      from: { path: '^src/backends/([^/]+)/' },
      to: { path: '^src/backends/', pathNot: '^src/backends/$1/' },
    },
    {
      name: 'drivers-stay-at-the-edge',
      severity: 'error',
      from: { path: '^src/(support|model|policy|catalog|rewrite|plan|apply|report)/' },
      to: { path: 'node_modules' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only', 'dynamic-import'] } },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
