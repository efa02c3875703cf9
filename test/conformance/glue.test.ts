import { startGlue } from '../stand-ins/glue.js';
import { cloudConformance } from './cloud.js';

await cloudConformance('Glue', startGlue);
