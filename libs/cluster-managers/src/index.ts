export { ClusterBackend } from './cluster-backend.ts';
