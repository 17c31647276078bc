// The parts of d3 that the page uses. The build makes assets/d3.min.js of them, with the global `d3`.

export * from "d3-array";
export * from "d3-axis";
export * from "d3-collection";
export * from "d3-dsv";
export * from "d3-force";
export * from "d3-format";
export * from "d3-quadtree";
export * from "d3-scale";
export { interpolateViridis } from "d3-scale-chromatic";
export * from "d3-selection";
export * from "d3-zoom";
