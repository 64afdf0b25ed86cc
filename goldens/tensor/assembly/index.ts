export { fold } from "./fold";
export { copyMatrix } from "./matrix";
export { addBF16, addF32, lookUp, roundToBF16 } from "./values";
