import { writeFileSync } from 'node:fs';
import { PAGE_URL, referencePage } from './page.ts';

writeFileSync(PAGE_URL, referencePage());
