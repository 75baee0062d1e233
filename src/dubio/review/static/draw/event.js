// A Doppler event: its spectrogram in cm/s, over the signal in time.

import { clipped, figure, line, rangeInView, rule, text, ticks, timeAxis } from "./marks.js";
import { Surface } from "./surface.js";

const TRACE_SHARE = 0.2;
// A spectrogram's first and last columns are centred half a window, a 36th of the clip, from its ends.
const EDGE = 1 / 36;

export function drawEvent(view, small) {
  const paint = (context, area, box) => {
    const height = small ? area.height : area.height * (1 - TRACE_SHARE);
    const edge = small ? 0 : EDGE * box.width;
    clipped(context, area, () => context.drawImage(view.picture, box.left + edge, area.top, box.width - 2 * edge, height));
    rule(context, "rgb(255 255 255 / 0.4)", area.left, area.top + height / 2, area.width, 1);
    if (small) return;
    velocityAxis(context, { ...area, height }, view);
    const lane = { ...area, top: area.top + height + 8, height: area.height - height - 8 };
    timeAxis(context, lane, box, view.extent, "ms");
    line(context, view.channels[0], lane, box, rangeInView(view.channels[0], lane, box));
  };
  return new Surface({ paint, margins: small ? [0, 0, 0, 0] : [52, 24, 50, 58], mostZoom: 8, fixed: small });
}

function velocityAxis(context, area, { reach, assumedMhz }) {
  for (const velocity of ticks(-reach, reach, (2 * reach * 45) / area.height)) {
    const y = area.top + (area.height * (1 - velocity / reach)) / 2;
    rule(context, "#5b6876", area.left - 5, y, 5, 1);
    text(context, figure(velocity), area.left - 9, y, "right");
  }
  text(context, `cm/s${assumedMhz ? `, assuming a ${assumedMhz} MHz probe` : ""}`, 20, area.top - 18, "left");
}
