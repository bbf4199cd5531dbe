// The one module that talks to Bokeh. It gets numbers and colours, and never the user's text.

/* global Bokeh */
import { figure, rows } from "./content.js";

const MARGIN = 1.1;
const MOST_STRETCH = 1.3; // of one side beside the other, to fill the frame

export class Plot {
  /** Draw the empty figure of figure.py, so that it fills `frame`. */
  static async inside(frame) {
    await Bokeh.embed.embed_item(figure, frame.id);
    return new Plot(frame, Bokeh.documents.at(-1));
  }

  constructor(frame, bokehDocument) {
    this.frame = frame;
    this.named = (name) => bokehDocument.get_model_by_name(name);
    this.across = this.named("across");
    this.up = this.named("up");
    this.showAll();
    let { clientWidth: width, clientHeight: height } = frame;
    new ResizeObserver(() => {
      if (width === frame.clientWidth && height === frame.clientHeight) return;
      ({ clientWidth: width, clientHeight: height } = frame);
      this.showAll();
    }).observe(frame);
  }

  /** Replace the points of a layer. Later ones lie on top. */
  draw(layer, points, colourOf, sizeOf) {
    this.named(layer).data = {
      x: points.map((row) => row.x),
      y: points.map((row) => row.y),
      colour: points.map(colourOf),
      size: points.map(sizeOf),
    };
  }

  onMove(action) {
    this.across.change.connect(action);
    this.up.change.connect(action);
  }

  /** Return a point's distances in pixels from the frame's left and top. */
  placer() {
    const [left, top] = [this.across.start, this.up.end];
    const wide = this.frame.clientWidth / (this.across.end - left);
    const high = this.frame.clientHeight / (top - this.up.start);
    return ({ x, y }) => [(x - left) * wide, (top - y) * high];
  }

  showAll() {
    const [xs, ys] = [rows.map((row) => row.x), rows.map((row) => row.y)];
    const [left, right, bottom, top] = [xs, ys].flatMap((all) => [
      Math.min(...all),
      Math.max(...all),
    ]);
    const { clientWidth: width, clientHeight: height } = this.frame;
    const [across, up] = [(right - left) / width, (top - bottom) / height]; // in a pixel
    const least = Math.max(across, up) / MOST_STRETCH || 1;
    const [wide, high] = [Math.max(across, least) * width, Math.max(up, least) * height];
    this.look((left + right) / 2, (bottom + top) / 2, MARGIN * wide, MARGIN * high);
  }

  /** Move by shares of the view, and then zoom in by a factor. */
  move({ right = 0, up = 0, zoom = 1 }) {
    const { x, y, width, height } = this.view();
    this.look(x + right * width, y + up * height, width / zoom, height / zoom);
  }

  bringIntoView(point) {
    const { x, y, width, height } = this.view();
    const isInside = Math.abs(point.x - x) < width / 2 && Math.abs(point.y - y) < height / 2;
    if (!isInside) this.look(point.x, point.y, width, height);
  }

  view() {
    const { across, up } = this;
    return {
      x: (across.start + across.end) / 2,
      y: (up.start + up.end) / 2,
      width: across.end - across.start,
      height: up.end - up.start,
    };
  }

  look(x, y, width, height) {
    this.across.setv({ start: x - width / 2, end: x + width / 2 });
    this.up.setv({ start: y - height / 2, end: y + height / 2 });
  }
}
