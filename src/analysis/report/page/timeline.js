// The timeline: a band for each thread and stream, with a row for each depth of nesting, and arrows from a launch to
// its task. Painting takes time in proportion to the width, however many events there are.
{
  const LABEL_WIDTH = 132;
  const AXIS_HEIGHT = 24;
  const ROW_HEIGHT = 20;
  const BAND_MARGIN = 6;
  const SHORTEST_VIEW = 1e-6;
  const MOST_ARROWS = 200;
  const LISTED_TOTALS = 8;
  // Steps, and the workers' parts in them, have their operator's colour instead.
  const KIND_COLOURS = { call: 7, task: 5, run: 7, callback: 6, copy: 1, media: 2, planning: 4, range: 3, mark: 3 };

  const canvas = byId("timeline-canvas");
  const events = profile.events.map(([kind, name, track, start, length, plan, step, task, size]) => ({
    kind: profile.words[kind], name: profile.words[name], track, task, size,
    start: start / 1e9, end: (start + length) / 1e9, plan: profile.plans[plan], step: profile.plans[plan]?.steps[step],
  }));

  const bands = profile.tracks.map((name) => ({ name, rows: [] }));
  const launches = new Map();
  const arrows = [];
  for (const event of events) {
    const { rows } = bands[event.track];
    event.depth = rows.findIndex((row) => row.at(-1).end <= event.start);
    if (event.depth < 0) event.depth = rows.length;
    if (event.kind === "launch") {
      event.depth = Math.max(0, event.depth - 1);
      launches.set(event.task, event);
      continue;
    }
    (rows[event.depth] ??= []).push(event);
    if (event.task && launches.has(event.task)) arrows.push([launches.get(event.task), event]);
  }
  let bottom = AXIS_HEIGHT;
  for (const band of bands) {
    band.top = bottom;
    band.bottom = bottom += band.rows.length ? band.rows.length * ROW_HEIGHT + 2 * BAND_MARGIN : 0;
  }
  canvas.style.height = `${bottom}px`;
  const topOf = (event) => bands[event.track].top + BAND_MARGIN + event.depth * ROW_HEIGHT;

  const first = events[0]?.start ?? 0;
  const last = Math.max(largest(events, (event) => event.end), first + SHORTEST_VIEW);
  let from = first;
  let span = last - first;
  let plotWidth = 1;
  const xOf = (time) => LABEL_WIDTH + ((time - from) / span) * plotWidth;
  const timeAt = (x) => from + ((x - LABEL_WIDTH) / plotWidth) * span;

  function drawLabel(pen, colour, text, x, y, room) {
    const fitting = Math.floor(room / 6.4);
    if (fitting > 3) drawText(pen, colour, text.length > fitting ? `${text.slice(0, fitting - 1)}…` : text, x, y);
  }

  function drawRow(pen, theme, row) {
    for (let index = firstIndex(row, (event) => event.end >= from); index < row.length; ) {
      const event = row[index];
      if (event.start > from + span) break;
      const left = Math.max(xOf(event.start), LABEL_WIDTH);
      const width = Math.max(Math.min(xOf(event.end), LABEL_WIDTH + plotWidth) - left, 1);
      const top = topOf(event);
      pen.fillStyle = theme.colours[event.step ? colourOf(event.step.op) : (KIND_COLOURS[event.kind] ?? OTHER_COLOUR)];
      pen.fillRect(left, top, width > 3 ? width - 1 : width, ROW_HEIGHT - 2);
      drawLabel(pen, "#fff", event.step?.name ?? event.name, left + 4, top + ROW_HEIGHT / 2 - 1, width - 8);
      if (event.step && event.step === view.step) {
        pen.strokeStyle = theme.ink;
        pen.strokeRect(left, top, width, ROW_HEIGHT - 2);
      }
      const painted = timeAt(left + width);
      index = Math.max(index + 1, firstIndex(row, (next) => next.end > painted));
    }
  }

  function drawArrows(pen, theme) {
    const shown = arrows.filter(([launch, task]) => xOf(launch.start) >= LABEL_WIDTH && task.start <= from + span);
    if (shown.length > MOST_ARROWS) return;
    pen.fillStyle = theme.ink;
    pen.globalAlpha = 0.6;
    for (const [launch, task] of shown) {
      const [x, y] = [xOf(task.start), topOf(task)];
      const start = [xOf(launch.start), topOf(launch) + ROW_HEIGHT - 2];
      drawLine(pen, theme.ink, start, [x, y]);
      const angle = Math.atan2(y - start[1], x - start[0]);
      pen.beginPath();
      pen.lineTo(x, y);
      for (const turn of [-0.45, 0.45]) pen.lineTo(x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn));
      pen.fill();
    }
  }

  function draw(pen, width, height, theme) {
    plotWidth = width - LABEL_WIDTH;
    bands.filter((band) => band.rows.length).forEach((band, index) => {
      pen.fillStyle = index % 2 ? theme.card : theme.wash;
      pen.fillRect(0, band.top, width, band.bottom - band.top);
      drawLabel(pen, theme.ink, band.name, 8, band.top + BAND_MARGIN + ROW_HEIGHT / 2 - 1, LABEL_WIDTH - 12);
    });
    for (const [time, label] of ticks(from, from + span, plotWidth / 100, TIME_UNITS)) {
      drawLine(pen, theme.line, [xOf(time), 4], [xOf(time), height]);
      if (xOf(time) + pen.measureText(label).width + 5 < width) drawText(pen, theme.faint, label, xOf(time) + 5, 11);
    }
    for (const band of bands) for (const row of band.rows) drawRow(pen, theme, row);
    drawArrows(pen, theme);
    byId("timeline-range").value = `${duration(span)} of ${duration(last - first)}`;
  }

  function find(x, y) {
    const band = bands.find((candidate) => y < candidate.bottom);
    const row = band?.rows[Math.floor((y - band.top - BAND_MARGIN) / ROW_HEIGHT)] ?? [];
    const event = row[firstIndex(row, (candidate) => xOf(candidate.end) >= x - 1)];
    if (x < LABEL_WIDTH || !event || xOf(event.start) > x + 1) return undefined;
    const here = `${event.kind}: ${duration(event.end - event.start)}${event.size ? `, ${bytes(event.size)}` : ""}`;
    return { step: event.step, lines: [...(event.step ? describeStep(event.step) : [event.name]), `This ${here}`] };
  }

  const redraw = makeChart(canvas, draw, find);

  function look(start, length) {
    span = clamp(length, SHORTEST_VIEW, last - first);
    from = clamp(start, first, last - span);
    redraw();
  }

  function zoom(factor, centre = from + span / 2) {
    const length = clamp(span / factor, SHORTEST_VIEW, last - first);
    look(centre - ((centre - from) * length) / span, length);
  }

  // Some runs from the middle of the timeline, where the program has settled.
  function lookAtRuns(number) {
    const runs = events.filter((event) => event.kind === "run" && event.plan === view.plan);
    const shown = runs.slice(runs.length >> 1).slice(0, number);
    if (!shown.length) return look(first, last - first);
    const length = shown.at(-1).end - shown[0].start;
    look(shown[0].start - 0.02 * length, 1.04 * length);
  }

  const keys = {
    "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5),
    ArrowLeft: () => look(from - span / 5, span), ArrowRight: () => look(from + span / 5, span),
  };
  canvas.onkeydown = (key) => {
    if (key.ctrlKey || key.metaKey || !Object.hasOwn(keys, key.key)) return;
    key.preventDefault();
    keys[key.key]();
  };
  canvas.addEventListener("wheel", (wheel) => {
    const isZoom = wheel.ctrlKey || wheel.metaKey;
    if (!isZoom && Math.abs(wheel.deltaX) <= Math.abs(wheel.deltaY)) return;
    wheel.preventDefault();
    if (isZoom) zoom(2 ** clamp(-wheel.deltaY / 100, -1, 1), timeAt(wheel.offsetX));
    else look(from + (wheel.deltaX / plotWidth) * span, span);
  }, { passive: false });
  canvas.ondblclick = (pointer) => zoom(4, timeAt(pointer.offsetX));
  let grabbed = 0;
  canvas.onpointerdown = (pointer) => {
    canvas.setPointerCapture(pointer.pointerId);
    grabbed = timeAt(pointer.offsetX);
  };
  canvas.onpointermove = (pointer) => {
    if (canvas.hasPointerCapture(pointer.pointerId)) look(from + grabbed - timeAt(pointer.offsetX), span);
  };
  byId("zoom-in").onclick = keys["+"];
  byId("zoom-out").onclick = keys["-"];
  byId("zoom-run").onclick = () => lookAtRuns(1);
  byId("zoom-all").onclick = () => look(first, last - first);

  // In a program, what happens between the runs matters as much as the runs.
  const isProgram = events.some((event) => event.kind === "call");
  view.planListeners.push(() => lookAtRuns(isProgram ? 4 : 1));

  if (profile.dropped_events) {
    byId("timeline-note").textContent = `The first ${counted(profile.dropped_events, "event")} are left out.`;
  }
  const kinds = new Set(events.map((event) => event.kind));
  byId("timeline-legend").append(
    ...Object.entries(KIND_COLOURS).filter(([kind]) => kinds.has(kind)).map(([kind, colour]) => legendEntry(colour, kind)),
    element("span", {}, "Steps have their operator's colour."));

  const totalRow = (tag, name, ...numbers) =>
    element("tr", {}, element(tag, { colSpan: 2 }, name), ...numbers.map((text) => element(tag, { className: "number" }, text)));
  byId("totals").hidden = !isProgram;
  byId("totals").append(element("table", {},
    totalRow("th", "Longest in all", "Kind", "Count", "Total", "Mean", "Bytes"),
    ...profile.totals.slice(0, LISTED_TOTALS).map((total) =>
      totalRow("td", total.name, total.kind, count(total.count), duration(total.seconds),
        duration(total.seconds / total.count), total.bytes ? bytes(total.bytes) : ""))));
}
