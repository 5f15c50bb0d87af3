// What the three canvases share: sharp pixels, the theme's colours, axes, and the pointer.

// `draw(pen, width, height, theme)` paints in CSS pixels. `find(x, y)` gives {lines, step} for what lies there.
// Returns a function that paints again.
function makeChart(canvas, draw, find) {
  function redraw() {
    const { clientWidth: width, clientHeight: height } = canvas;
    if (width === 0) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const style = getComputedStyle(canvas);
    const theme = {};
    for (const name of ["ink", "faint", "line", "wash", "card"]) theme[name] = style.getPropertyValue(`--${name}`);
    theme.colours = Array.from({ length: OTHER_COLOUR + 1 }, (_, index) => style.getPropertyValue(`--colour-${index}`));
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    draw(pen, width, height, theme);
  }
  new ResizeObserver(redraw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

  let pressedAt = 0;
  canvas.addEventListener("pointerdown", (pointer) => (pressedAt = pointer.clientX));
  canvas.addEventListener("pointermove", (pointer) =>
    showTooltip(pointer, pointer.buttons ? undefined : find(pointer.offsetX, pointer.offsetY)?.lines));
  canvas.addEventListener("pointerleave", () => showTooltip());
  canvas.addEventListener("click", (pointer) => {
    const step = find(pointer.offsetX, pointer.offsetY)?.step;
    if (step && Math.abs(pointer.clientX - pressedAt) < 4) showStep(step);
  });
  view.stepListeners.push(redraw);
  return redraw;
}

function drawLine(pen, colour, ...points) {
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

function drawText(pen, colour, text, x, y, align = "left") {
  pen.fillStyle = colour;
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

// At most `most` round values from `low` to `high`, each as [value, label], with the digits that tell them apart.
function ticks(low, high, most, units) {
  if (!(high > low)) return [];
  const [size, unit] = units.findLast(([start]) => high >= start) ?? units[0];
  const rough = (high - low) / size / Math.max(most, 1);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const found = [];
  for (let index = Math.ceil(low / size / step); index * step * size <= high; ++index) {
    found.push([index * step * size, `${(index * step).toFixed(decimals)} ${unit}`]);
  }
  return found;
}
