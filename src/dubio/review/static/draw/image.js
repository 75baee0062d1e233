// An image enlarged, or a tile framed within its surroundings.

import { frame, scaleBar } from "./marks.js";
import { Surface } from "./surface.js";

export function drawImage(view, small) {
  const { picture } = view;
  const paint = (context, area, box) => {
    context.drawImage(picture, box.left, box.top, box.width, box.height);
    if (!view.frame) return;
    const side = view.frame * box.width;
    frame(context, box.left + (box.width - side) / 2, box.top + (box.height - side) / 2, side, small ? 2 : 4);
    if (!small) scaleBar(context, area, view.widthUm / box.width);
  };
  const margins = Array(4).fill(small ? 0 : 12);
  return new Surface({ paint, aspect: picture.naturalWidth / picture.naturalHeight, margins, fixed: small });
}
