import { startDlf } from '../stand-ins/dlf.js';
import { cloudConformance } from './cloud.js';

await cloudConformance('DLF', startDlf);
