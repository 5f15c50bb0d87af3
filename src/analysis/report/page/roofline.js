// Each step's speed against its operations per byte, on logarithmic axes, under the machine's roof.
{
  const MARGIN = { left: 56, right: 16, top: 24, bottom: 40 };
  const peak = profile.machine.flops_per_second / 1e9;
  const bandwidth = profile.machine.bytes_per_second / 1e9;
  const ridge = peak / bandwidth;
  let points = [];

  // Maps the values, with some room around them, to the pixels from `start` to `end`.
  function axis(values, start, end) {
    const low = Math.log10(least(values, (value) => value)) - 0.3;
    const high = Math.log10(largest(values, (value) => value)) + 0.3;
    const marks = [];
    for (let power = Math.floor(low); power <= high; ++power) {
      for (const factor of Math.abs(end - start) > 110 * (high - low) ? [1, 2, 5] : [1]) marks.push(Number((factor * 10 ** power).toPrecision(1)));
    }
    return {
      low: 10 ** low,
      marks: marks.filter((mark) => mark >= 10 ** low && mark <= 10 ** high),
      at: (value) => start + ((Math.log10(value) - low) / (high - low)) * (end - start),
    };
  }

  function draw(pen, width, height, theme) {
    if (!view.plan) return;
    const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
    const hasRoof = ridge > 0 && ridge < Infinity;
    const x = axis([...points.map((point) => point.intensity), ...(hasRoof ? [ridge / 8, ridge * 4] : [1])], left, right);
    const y = axis([...points.map((point) => point.speed), ...(hasRoof ? [peak, x.low * bandwidth * 2] : [1])], bottom, top);
    for (const mark of x.marks) {
      drawLine(pen, theme.line, [x.at(mark), top], [x.at(mark), bottom]);
      drawText(pen, theme.faint, mark, x.at(mark), bottom + 12, "center");
    }
    for (const mark of y.marks) {
      drawLine(pen, theme.line, [left, y.at(mark)], [right, y.at(mark)]);
      drawText(pen, theme.faint, mark, left - 8, y.at(mark), "right");
    }
    drawText(pen, theme.faint, "FLOPs per byte", (left + right) / 2, height - 8, "center");
    drawText(pen, theme.faint, "GFLOP/s", left - 8, 8, "right");

    const longest = largest(points, (point) => point.step.median);
    // A large model has many steps alike, and one circle stands for those that it would hide.
    const taken = new Set();
    for (const point of points) {
      Object.assign(point, { x: x.at(point.intensity), y: y.at(point.speed) });
      point.radius = Math.max(3.5, 16 * Math.sqrt(point.step.median / longest));
      const place = `${point.x >> 2} ${point.y >> 2} ${colourOf(point.step.op)}`;
      if (taken.has(place) && point.step !== view.step) continue;
      taken.add(place);
      pen.beginPath();
      pen.arc(point.x, point.y, point.radius, 0, 2 * Math.PI);
      pen.globalAlpha = 0.7;
      pen.fillStyle = theme.colours[colourOf(point.step.op)];
      pen.fill();
      pen.globalAlpha = 1;
      pen.strokeStyle = point.step === view.step ? theme.ink : theme.card;
      pen.stroke();
    }

    if (!hasRoof) return;
    const foot = [left, y.at(x.low * bandwidth)];
    const corner = [x.at(ridge), y.at(peak)];
    pen.lineWidth = 1.5;
    drawLine(pen, theme.ink, foot, corner, [right, corner[1]]);
    drawText(pen, theme.ink, `peak: ${digits(peak)} GFLOP/s`, right, corner[1] - 10, "right");
    pen.translate(...foot);
    pen.rotate(Math.atan2(corner[1] - foot[1], corner[0] - foot[0]));
    drawText(pen, theme.ink, `memory: ${digits(bandwidth)} GB/s`, 12, -10);
  }

  function find(x, y) {
    const point = points.findLast((candidate) => Math.hypot(candidate.x - x, candidate.y - y) <= candidate.radius + 2);
    if (!point) return undefined;
    const speed = `${digits(point.speed)} GFLOP/s at ${digits(point.intensity)} FLOPs per byte`;
    return { step: point.step, lines: [...describeStep(point.step), speed] };
  }

  const redraw = makeChart(byId("roofline-canvas"), draw, find);
  view.planListeners.push((plan) => {
    // Small circles come last, and so lie on top.
    points = plan.steps
      .filter((step) => step.flops > 0 && step.bytes > 0 && step.median > 0)
      .sort((a, b) => b.median - a.median)
      .map((step) => ({ step, intensity: step.flops / step.bytes, speed: step.flops / step.median / 1e9 }));
    redraw();
  });
}
