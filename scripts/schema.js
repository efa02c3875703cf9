// Writes the job file's JSON Schema from the shapes that read it. A test fails while the two differ.
import { writeFileSync } from 'node:fs';
import { JOB_FILE_SCHEMA } from '../dist/job/files/job-shapes.js';

writeFileSync('docs/job-file.schema.json', `${JSON.stringify(JOB_FILE_SCHEMA, undefined, 2)}\n`);
