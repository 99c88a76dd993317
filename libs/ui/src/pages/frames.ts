import { fileURLToPath } from 'node:url';
import { withoutBundleFolder } from '../parts/markup.ts';
import { ASSET_FOLDER } from '../static-files.ts';

// The bundle's folder, or the one that holds all libraries when Firesteel runs from its sources.
const ENGINE_FOLDER = ASSET_FOLDER.replace(/(ui[/\\])?assets$/, '');

const pathOf = (url: string): string => (url.startsWith('file:///') ? fileURLToPath(url) : url);

export const placeOf = (url: string): string => withoutBundleFolder(pathOf(url));

/** Whether a frame is in neither Node, nor Firesteel, nor an installed package. */
export function isUsersFile(url: string): boolean {
  return url !== '' && !/^(node|firesteel):|[/\\]node_modules[/\\]/.test(url) && !pathOf(url).startsWith(ENGINE_FOLDER);
}
