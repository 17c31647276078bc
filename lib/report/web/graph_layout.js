// Where the boxes of an attribution graph go, so that they fit a width and few lines cross or pass under a box.

import { textWidth } from "./text_fitting.js";

export const fontSize = 11;
export const margin = 44;
const [gap, tokenHeight, logitHeight, boxHeight] = [10, 22, 32, 43];
const [leastPitch, mostPitch] = [boxHeight + 17, 96];

/** Into as few rows as hold them, each of which spans the prompt. */
function dealt(boxes, lanes) {
  const count = Math.ceil(boxes.length / lanes);
  const inOrder = boxes.toSorted((a, b) => a.position - b.position);
  return d3.range(count).map((row) => inOrder.filter((_, i) => i % count === row));
}

/** From the first layer up. Neighbouring layers share a row while there are more than `most` rows. */
function rowsOf(boxes, lanes, most) {
  const layers = Map.groupBy(
    boxes.toSorted((a, b) => a.layer - b.layer),
    (box) => Math.round(box.layer),
  );
  const rows = [...layers.values()].flatMap((own) => dealt(own, lanes));
  while (rows.length > most) {
    const sizes = d3.pairs(rows, (lower, upper) => lower.length + upper.length);
    const least = d3.scan(sizes);
    if (!(sizes[least] <= lanes)) break;
    rows.splice(least, 2, [...rows[least], ...rows[least + 1]]);
  }
  return rows;
}

/** Lays the units out as text is, from `top` down, with each line centred. Returns the height that they take. */
function placeInLines(units, width, top, height) {
  const lines = [[]];
  const lengthOf = (line) => d3.sum(line, (unit) => unit.width + 2);
  for (const unit of units) {
    if (lengthOf(lines.at(-1)) + unit.width > width) lines.push([]);
    lines.at(-1).push(unit);
  }
  for (const [number, line] of lines.entries()) {
    const spare = Math.min((width - lengthOf(line)) / line.length, 40);
    let left = (width - lengthOf(line) - spare * (line.length - 1)) / 2;
    for (const unit of line) {
      Object.assign(unit, { x: left + unit.width / 2, y: top + (number + 0.5) * (height + 3), height });
      left += unit.width + 2 + spare;
    }
  }
  return lines.length * (height + 3);
}

/** A line joins the facing edges of its two units. */
export function endsOf({ from, to }) {
  const up = Math.sign(from.y - to.y);
  return [from.x, from.y - (up * from.height) / 2, to.x, to.y + (up * to.height) / 2];
}

function passesUnder(line, box) {
  if (line.from === box || line.to === box) return false;
  const [x0, y0, x1, y1] = endsOf(line);
  if (y0 === y1) return false;
  if (box.y >= Math.max(y0, y1) || box.y <= Math.min(y0, y1)) return false;
  const slope = (x1 - x0) / (y1 - y0);
  return Math.abs(x0 + slope * (box.y - y0) - box.x) < box.width / 2 + 4 + (Math.abs(slope) * box.height) / 2;
}

function cross(a, b) {
  const side = ({ from, to }, { x, y }) => (to.x - from.x) * (y - from.y) - (to.y - from.y) * (x - from.x);
  return side(a, b.from) * side(a, b.to) < 0 && side(b, a.from) * side(b, a.to) < 0;
}

/** The part of the drawing's faults that depends on where this box is. */
function costOf(box, boxes, lines, width) {
  let cost = (5 * Math.abs(box.x - box.token.x)) / width;
  for (const line of lines) {
    if (passesUnder(line, box)) cost += 4 * line.weight;
    if (line.from !== box && line.to !== box) continue;
    cost += (3 * line.weight * Math.abs(line.from.x - line.to.x)) / width;
    for (const other of boxes) cost += passesUnder(line, other) ? 4 * line.weight : 0;
    for (const other of lines) cost += cross(line, other) ? 0.5 * line.weight * other.weight : 0;
  }
  return cost;
}

/** Moves each box to the best free place in its row, and swaps it with a neighbour where that helps. */
function untangle(rows, lines, width, places) {
  const boxes = rows.flat();
  const cost = (box) => costOf(box, boxes, lines, width);
  const improve = (box, row) => {
    const others = row.filter((other) => other !== box);
    const free = places.filter((x) => others.every((other) => Math.abs(other.x - x) >= box.width + gap - 1));
    const tried = [box.x, ...free];
    box.x = tried[d3.scan(tried.map((x) => cost(Object.assign(box, { x }))))];
    for (const other of others) {
      const before = cost(box) + cost(other);
      [box.x, other.x] = [other.x, box.x];
      if (cost(box) + cost(other) >= before) [box.x, other.x] = [other.x, box.x];
    }
  };
  for (let sweep = 0; sweep < Math.min(8, 400 / boxes.length); sweep += 1) {
    for (const row of rows) for (const box of row) improve(box, row);
  }
}

/**
 * Gives each unit its centre and size: the logits at the top, the tokens at the bottom, and the other boxes in rows by
 * layer. `lines` have the units `from` and `to`, and a `weight` up to 1. The drawing passes `height` only if it must.
 * Returns the rows, and the height that it takes.
 */
export function layOut(units, lines, width, height) {
  const ofKind = (...kinds) => units.filter(({ kind }) => kinds.includes(kind));
  const tokens = ofKind("token").toSorted((a, b) => a.position - b.position);
  const boxes = ofKind("group", "feature", "error");
  for (const unit of tokens) unit.width = Math.min(textWidth(unit.title, fontSize) + 7, 110);
  for (const unit of ofKind("logit")) unit.width = Math.min(Math.max(textWidth(unit.title, fontSize) + 10, 46), 110);
  // The likeliest, which have most lines, stand in the middle.
  const ranked = ofKind("logit");
  const logits = [...ranked.filter((_, i) => i % 2 === 0).reverse(), ...ranked.filter((_, i) => i % 2)];
  const top = placeInLines(logits, width, 0, logitHeight);
  const strip = placeInLines(tokens, width, 0, tokenHeight);

  const lanes = Math.max(Math.floor((width - margin) / 128), 3);
  const lane = Math.min((width - margin) / lanes, 170);
  const rows = rowsOf(boxes, lanes, Math.floor((height - top - strip - 17) / leastPitch));
  const pitch = Math.min(Math.max((height - top - strip - 17) / rows.length, leastPitch), mostPitch);
  const bottom = top + 17 + pitch * rows.length;
  for (const unit of tokens) unit.y += bottom;
  const places = d3.range(width - lane / 2, margin + lane / 2 - 1, -lane / 3);
  for (const [number, row] of rows.entries()) {
    for (const [i, box] of row.toSorted((a, b) => b.position - a.position).entries()) {
      const token = tokens.findLast(({ position }) => position <= box.position) ?? tokens[0];
      const y = bottom - 8 - pitch * (number + 0.5);
      Object.assign(box, { x: places[3 * i], y, width: lane - gap, height: boxHeight, token });
    }
  }
  untangle(rows, lines, width, places);
  return { rows, height: bottom + strip };
}
