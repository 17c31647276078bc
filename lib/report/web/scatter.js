// Many points on a canvas, to zoom, pan and hover by pointer or keyboard. The zoom is kept in the address.

import { changed, current } from "./address.js";
import { add, h, ink, svg } from "./dom.js";
import { baseline, caption, captionsOf, fontSize, placeCaptions } from "./map_labels.js";
import { fontOf } from "./text_fitting.js";

/** An island of this radius in pixels has a label. */
const leastReach = 10;
const steps = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Scatter {
  /** `points` has the arrays x and y, and their `unit`. They are a `share` of all that the layout has room for. */
  constructor(options) {
    Object.assign(this, options, { transform: d3.zoomIdentity, rows: d3.range(options.colors.length) });
    this.byColor = new Map();
    for (const row of this.rows) {
      if (!this.byColor.has(this.colors[row])) this.byColor.set(this.colors[row], []);
      this.byColor.get(this.colors[row]).push(row);
    }
    this.canvas = h("canvas", {
      id: "map",
      tabindex: 0,
      role: "application",
      "aria-label": "Map of the features. Arrow keys pan, + and - zoom, and Enter opens the feature in the middle.",
      onpointermove: (event) => this.pick(event.offsetX, event.offsetY, 14),
      onpointerleave: () => this.point(undefined),
      onblur: () => this.point(undefined),
      onclick: (event) => this.pick(event.offsetX, event.offsetY, 14) !== undefined && this.open(this.pointed),
      onkeydown: (event) => this.press(event),
    });
    this.ring = h("div", { class: "ring", hidden: true });
    this.tip = h("div", { class: "tip", role: "status", hidden: true });
    this.element = h("div", { class: "scatter" }, this.canvas, this.ring, this.tip);
    this.zoom = d3.zoom().scaleExtent([0.7, 500]);
    this.zoom.on("zoom", () => this.zoomed(d3.event.transform)).on("end", () => this.remember());
    d3.select(this.canvas).call(this.zoom);
    new ResizeObserver(() => this.element.isConnected && this.resize()).observe(this.element);
  }

  resize() {
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    // Islands are laid out for a wide window.
    if (!this.hasAxes && width < height !== Boolean(this.isTurned)) this.turn();
    const { x, y } = this.points;
    Object.assign(this, { width, height });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const [across, up] = [d3.extent(x), d3.extent(y)];
    const fit = (pixels, [low, high]) => (pixels - (this.hasAxes ? 90 : 36)) / (high - low || 1e4);
    const scales = [fit(width, across), fit(height, up)];
    if (!this.hasAxes) scales.fill(Math.min(...scales));
    const centered = (extent, scale, pixels) =>
      d3.scaleLinear([d3.mean(extent), d3.mean(extent) + 1], [pixels / 2, pixels / 2 + scale]);
    this.x = centered(across, scales[0], width);
    this.y = centered(up, -scales[1], height);
    this.tree = undefined;
    const [atX, atY, k] = (current().query.at ?? "").split(",").map(Number);
    const view = d3.zoomIdentity
      .translate(width / 2, height / 2)
      .scale(k)
      .translate(-this.x(atX), -this.y(atY));
    this.zoom.transform(d3.select(this.canvas), k > 0 && Number.isFinite(view.x + view.y) ? view : d3.zoomIdentity);
  }

  turn() {
    const swapped = (each) => ({ ...each, x: each.y, y: each.x });
    Object.assign(this, { points: swapped(this.points), labels: this.labels.map(swapped), isTurned: !this.isTurned });
  }

  zoomed(transform) {
    this.transform = transform;
    this.point(undefined);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  remember() {
    const { k, x, y } = this.transform;
    const [atX, atY] = this.transform.invert([this.width / 2, this.height / 2]);
    const at = [Math.round(this.x.invert(atX)), Math.round(this.y.invert(atY)), k.toFixed(2)].join();
    const wanted = k === 1 && x === 0 && y === 0 ? undefined : at;
    if (this.element.isConnected && wanted !== current().query.at)
      history.replaceState(null, "", changed({ at: wanted }));
  }

  press(event) {
    const canvas = d3.select(this.canvas);
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in steps) this.zoom.translateBy(canvas, ...steps[key].map((step) => (30 * step) / this.transform.k));
    else if ("+=-".includes(key)) this.zoom.scaleBy(canvas, key === "-" ? 1 / 1.5 : 1.5);
    else if (key === "0") this.zoom.transform(canvas, d3.zoomIdentity);
    else if (key === "Enter" && this.pointed !== undefined) this.open(this.pointed);
    else if (key !== "Enter") return;
    event.preventDefault();
    this.pick(this.width / 2, this.height / 2, Infinity);
  }

  place(x, y) {
    return this.transform.apply([this.x(x), this.y(y)]);
  }

  pick(x, y, reach) {
    if (!this.x) return undefined;
    this.tree ??= d3.quadtree(
      this.rows,
      (row) => this.x(this.points.x[row]),
      (row) => this.y(this.points.y[row]),
    );
    this.point(this.tree.find(...this.transform.invert([x, y]), reach / this.transform.k));
    return this.pointed;
  }

  point(row) {
    if (row === this.pointed) return;
    this.pointed = row;
    this.ring.hidden = this.tip.hidden = row === undefined;
    this.canvas.classList.toggle("pointing", row !== undefined);
    if (row === undefined) return;
    const [x, y] = this.place(this.points.x[row], this.points.y[row]);
    this.tip.replaceChildren(...this.describe(row));
    Object.assign(this.ring.style, { left: `${x}px`, top: `${y}px` });
    const left = Math.max(Math.min(x + 14, this.width - this.tip.offsetWidth), 0);
    const top = y > this.height / 2 ? y - 14 - this.tip.offsetHeight : y + 14;
    Object.assign(this.tip.style, { left: `${left}px`, top: `${top}px` });
  }

  /** What is in view, in pixels: layers of dots, and texts. */
  scene() {
    const { k } = this.transform;
    const scale = k * (this.x(1) - this.x(0));
    const radius = this.hasAxes
      ? Math.min(Math.max(130 / Math.sqrt(this.rows.length), 1.1) * k ** 0.3, 5)
      : Math.min(Math.max((0.42 * scale) / this.points.unit / Math.sqrt(this.share), 0.9), 12);
    const inView = ([x, y]) => x > -20 && y > -20 && x < this.width + 20 && y < this.height + 20;
    // Of a million dots, most would fall on a pixel that has one.
    const taken = new Uint8Array((this.width + 40) * (this.height + 40));
    const isFirst = ([x, y]) =>
      this.rows.length < 50_000 || !taken[Math.floor(y + 20) * (this.width + 40) + Math.floor(x + 20)]++;
    const dots = (rows) => rows.map((row) => this.place(this.points.x[row], this.points.y[row])).filter(inView);
    const opacity = this.marked.length ? 0.3 : 0.9;
    const layers = [...this.byColor].map(([color, rows]) => ({
      color,
      opacity,
      radius,
      dots: dots(rows).filter(isFirst),
    }));
    layers.push({ color: ink, opacity: 1, radius: radius + (this.marked.length < 5 ? 3 : 0), dots: dots(this.marked) });

    const ticks = this.hasAxes ? this.axes().map(({ left, top, text }) => caption(left, top, [text])) : [];
    const choices = this.labels.flatMap((label) => {
      const [place, reach] = [this.place(label.x, label.y), label.reach * scale];
      if (reach < leastReach || !inView(place)) return [];
      const forms = captionsOf(label, ...place, reach);
      const shifts = reach === Infinity ? [0] : [0, 0.6 * reach, -0.6 * reach];
      return [shifts.map((shift) => forms.map((form) => ({ ...form, top: form.top + shift })))];
    });
    return { layers, texts: placeCaptions(choices, ticks) };
  }

  axes() {
    const ticks = (scale, from, to) => {
      const ruler = d3.scaleLinear(
        [from, to].map((pixel) => scale.invert(pixel) * this.points.unit),
        [from, to],
      );
      return ruler.ticks(6).map((value) => [ruler(value), ruler.tickFormat(6)(value)]);
    };
    const bottom = this.height - 10;
    return [
      { left: this.width - 40, top: bottom, text: "kernel PC 1" },
      { left: 40, top: 12, text: "kernel PC 2" },
      ...ticks(this.transform.rescaleX(this.x), 60, this.width - 110).map(([left, text]) => ({
        left,
        top: bottom,
        text,
      })),
      ...ticks(this.transform.rescaleY(this.y), 35, bottom - 20).map(([top, text]) => ({ left: 20, top, text })),
    ];
  }

  draw() {
    const { layers, texts } = this.scene();
    const context = this.canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    for (const { color, opacity, radius, dots } of layers) {
      Object.assign(context, { fillStyle: color, globalAlpha: opacity });
      for (const [x, y] of dots) {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
    Object.assign(context, { font: fontOf(fontSize), globalAlpha: 1, textAlign: "center" });
    for (const text of texts) {
      const { left, top, across, down, lines } = text;
      context.fillStyle = "#fffffff0";
      context.beginPath();
      context.roundRect(left - across, top - down, 2 * across, 2 * down, 4);
      context.fill();
      context.fillStyle = ink;
      for (const [i, line] of lines.entries()) context.fillText(line, left, baseline(text, i));
    }
    this.canvas.dataset.drawn = "true";
  }

  /** `legend` has [colour, text]. */
  asSvg(legend) {
    const { layers, texts } = this.scene();
    const drawing = svg(this.width + 190, this.height, "Map of the features");
    for (const { color, opacity, radius, dots } of layers) {
      const d = dots.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h.01`).join("");
      add(drawing, "path", { d, opacity, stroke: color, "stroke-width": 2 * radius, "stroke-linecap": "round" });
    }
    for (const text of texts) {
      const { left, top, across, down, lines } = text;
      const label = add(drawing, "g", { class: "label" });
      const place = { x: left - across, y: top - down, width: 2 * across, height: 2 * down };
      add(label, "rect", { ...place, rx: 4, fill: "#fff", opacity: 0.94 });
      for (const [i, line] of lines.entries()) add(label, "text", { x: left, y: baseline(text, i) }).text(line);
    }
    legend.forEach(([fill, text], i) => {
      add(drawing, "circle", { cx: this.width + 35, cy: 20 + 18 * i, r: 5, fill });
      add(drawing, "text", { x: this.width + 45, y: 24 + 18 * i, "text-anchor": "start" }).text(text);
    });
    return drawing;
  }
}
