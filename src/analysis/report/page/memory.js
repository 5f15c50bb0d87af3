// The arena during a run in which each step takes its median time.
{
  const MARGIN = { left: 64, right: 16, top: 12, bottom: 24 };
  const [TENSOR_COLOUR, SCRATCH_COLOUR] = [0, 1];
  let starts = [0]; // of each step, and then the end of the run
  let plotWidth = 1;
  const xOf = (time) => MARGIN.left + (time / starts.at(-1) || 0) * plotWidth;

  function draw(pen, width, height, theme) {
    const { plan } = view;
    if (!plan) return;
    plotWidth = width - MARGIN.left - MARGIN.right;
    const bottom = height - MARGIN.bottom;
    const highest = Math.max(1.05 * plan.work_bytes, 1000);
    const yOf = (size) => bottom - (size / highest) * (bottom - MARGIN.top);
    for (const [size, label] of ticks(0, highest, 6, BYTE_UNITS)) {
      drawLine(pen, theme.line, [MARGIN.left, yOf(size)], [MARGIN.left + plotWidth, yOf(size)]);
      drawText(pen, theme.faint, label, MARGIN.left - 8, yOf(size), "right");
    }
    for (const [time, label] of ticks(0, starts.at(-1), plotWidth / 100, TIME_UNITS)) {
      drawText(pen, theme.faint, label, Math.min(xOf(time), width - 24), bottom + 14, "center");
    }

    const fillSteps = (firstStep, lastStep, top, length) => {
      const room = xOf(starts[lastStep + 1]) - xOf(starts[firstStep]);
      pen.fillRect(xOf(starts[firstStep]), top, room > 3 ? room - 1 : room, length > 3 ? length - 1 : length);
    };
    pen.globalAlpha = 0.35;
    for (const [offset, size, firstStep, lastStep, isScratch] of plan.blocks) {
      pen.fillStyle = theme.colours[isScratch ? SCRATCH_COLOUR : TENSOR_COLOUR];
      fillSteps(firstStep, lastStep, yOf(offset + size), yOf(offset) - yOf(offset + size));
    }
    pen.globalAlpha = 0.15;
    pen.fillStyle = theme.ink;
    if (view.step) fillSteps(view.step.index, view.step.index, MARGIN.top, bottom - MARGIN.top);
    pen.globalAlpha = 1;

    pen.strokeStyle = theme.ink;
    pen.lineWidth = 1.5;
    pen.beginPath();
    for (const step of plan.steps) {
      pen.lineTo(xOf(starts[step.index]), yOf(step.live_bytes));
      pen.lineTo(xOf(starts[step.index + 1]), yOf(step.live_bytes));
    }
    pen.stroke();
  }

  function find(x) {
    const step = view.plan.steps[firstIndex(starts, (start) => xOf(start) > x) - 1];
    return step && { step, lines: [...describeStep(step), `${bytes(step.live_bytes)} in use`] };
  }

  const redraw = makeChart(byId("memory-canvas"), draw, find);
  byId("memory-legend").append(legendEntry(TENSOR_COLOUR, "tensors"), legendEntry(SCRATCH_COLOUR, "a kernel's scratch memory"));
  view.planListeners.push((plan) => {
    starts = [0];
    for (const step of plan.steps) starts.push(starts.at(-1) + step.median);
    const most = Math.max(0, largest(plan.steps, (step) => step.live_bytes));
    byId("memory-note").textContent = `At most ${bytes(most)} of its ${bytes(plan.work_bytes)} are in use.`;
    redraw();
  });
}
