// A signal, with a lane for each channel.

import { GRID, figure, line, rangeInView, rule, text, ticks, timeAxis } from "./marks.js";
import { Surface } from "./surface.js";

// A long recording of one channel is wrapped into strips, as on an ECG printout, until it is zoomed.
const POINTS_A_STRIP = 1000;
const MOST_STRIPS = 4;

export function drawTrace(view, small) {
  const { channels } = view;
  const gap = small ? 2 : 30;
  const strips = channels.length > 1 ? 1 : Math.min(Math.ceil(channels[0].length / POINTS_A_STRIP), MOST_STRIPS);

  const paintStrip = (context, area, box) => {
    const height = area.height / channels.length;
    channels.forEach((values, index) => {
      const lane = { ...area, top: area.top + index * height, height };
      const range = rangeInView(values, lane, box);
      if (!small) valueAxis(context, lane, range, channels.length > 1 && index + 1);
      line(context, values, lane, box, range);
    });
  };
  const paint = (context, area, box) => {
    const count = surface.zoom > 1 ? 1 : strips;
    const height = (area.height + gap) / count;
    for (let strip = 0; strip < count; strip++) {
      const own = { ...area, top: area.top + strip * height, height: height - gap };
      const whole = { left: box.left - strip * area.width, width: count * box.width };
      if (!small) timeAxis(context, own, whole, view.extent, strip === count - 1 ? view.unit : "");
      paintStrip(context, own, whole);
    }
    if (view.hidden && !small) text(context, `${view.hidden} more channels are not shown`, area.left, 12, "left");
  };
  const mostZoom = Math.max(channels[0].length / 100, 1);
  const surface = new Surface({ paint, margins: small ? [6, 4, 6, 4] : [view.sound ? 56 : 24, 28, 52, 68], mostZoom, fixed: small });
  return surface;
}

function valueAxis(context, lane, [low, high], name) {
  for (const value of lane.height < 60 ? [] : ticks(low, high, ((high - low) * 22) / lane.height)) {
    const y = lane.top + (lane.height * (high - value)) / (high - low);
    rule(context, GRID, lane.left, y, lane.width, 1);
    text(context, figure(value), lane.left - 8, y, "right");
  }
  if (name) text(context, name, lane.left + lane.width + 14, lane.top + lane.height / 2);
}
