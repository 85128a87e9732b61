export { order } from "../features.mjs";
export { transfer } from "../operations.mjs";
