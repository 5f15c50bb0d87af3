// The table of all steps. Only the rows in sight exist, so that its size does not matter.
{
  const ROW_HEIGHT = 30; // as in page.css
  const ROWS_AT_ONCE = 40;
  const rate = (amount, step) => (amount && step.median ? amount / step.median / 1e9 : undefined);
  const text = (title, width, value) => ({ title, width, value, write: (shown) => shown, isText: true });
  const number = (title, width, value, write = digits) => ({ title, width, value, write });
  const COLUMNS = [
    number("#", 60, (step) => step.index, String),
    text("Nodes", undefined, (step) => step.name),
    text("Operator", 124, (step) => step.op),
    text("Kernel", 130, (step) => step.kernel),
    text("Output", 168, (step) => step.outputs[0]),
    number("Time", 80, (step) => step.median, duration),
    number("Share", 76, (step) => step.share, percent),
    number("Spread", 84, (step) => (step.p90 - step.p10) / step.median || 0, wholePercent),
    number("GFLOP/s", 92, (step) => rate(step.flops, step)),
    number("GB/s", 68, (step) => rate(step.bytes, step)),
    number("Of roof", 84, (step) => step.roofline_share || undefined, wholePercent),
    number("IPC", 60, (step) => step.instructions_per_cycle),
    number("L1 hits", 84, (step) => step.level1_hit_rate, percent),
    number("LLC hits", 92, (step) => step.last_level_hit_rate, percent),
  ];
  const NODES_WIDTH = 180;

  const scroller = byId("table-scroll");
  const table = byId("step-table");
  let columns = [];
  let rows = [];
  let order = { column: COLUMNS[0], sign: 1 };

  function showRows() {
    const start = clamp(Math.floor(scroller.scrollTop / ROW_HEIGHT) - 10, 0, Math.max(0, rows.length - ROWS_AT_ONCE));
    const shown = rows.slice(start, start + ROWS_AT_ONCE);
    const spacer = (height) => element("tr", { ariaHidden: "true", style: { height: `${height * ROW_HEIGHT}px` } });
    const cell = (column, step) => {
      const value = column.value(step);
      const content = value === undefined ? "" : column.write(value);
      return element("td", column.isText ? { title: content } : { className: "number" }, content);
    };
    table.tBodies[0].replaceChildren(
      spacer(start),
      ...shown.map((step) => element("tr", { ariaSelected: String(step === view.step), onclick: () => showStep(step) },
        ...columns.map((column) => cell(column, step)))),
      spacer(rows.length - start - shown.length));
  }

  function sortBy(column) {
    const firstSign = column.isText || column === COLUMNS[0] ? 1 : -1;
    order = { column, sign: order.column === column ? -order.sign : firstSign };
    arrange();
    table.tHead.querySelector("[aria-sort] button").focus();
  }

  function arrange() {
    const wanted = byId("filter").value.toLowerCase();
    const matches = (step) => [step.name, step.op, step.kernel, step.tier, ...step.inputs, ...step.outputs]
      .some((field) => field.toLowerCase().includes(wanted));
    const { column, sign } = order;
    const collator = new Intl.Collator("en", { numeric: true });
    const compare = column.isText ? (a = "", b = "") => collator.compare(a, b) : (a = -1, b = -1) => a - b;
    rows = view.plan.steps.filter(matches).sort((a, b) => sign * compare(column.value(a), column.value(b)));

    table.style.minWidth = `${sum(columns, (each) => each.width ?? NODES_WIDTH)}px`;
    table.tHead.replaceChildren(element("tr", {}, ...columns.map((each) =>
      element("th", {
        className: each.isText ? "" : "number",
        ariaSort: each !== column ? null : sign > 0 ? "ascending" : "descending",
        style: { width: each.width ? `${each.width}px` : "" },
      }, element("button", { onclick: () => sortBy(each) }, each.title)))));
    byId("step-count").value = `${counted(rows.length, "step")}, ${duration(sum(rows, (step) => step.median))}`;
    scroller.scrollTop = 0;
    showRows();
  }

  function showDetails(step) {
    const findings = profile.advice.flatMap((advice) => advice.steps
      .filter((culprit) => profile.plans[culprit.plan] === step.plan && culprit.step === step.index)
      .map((culprit) => `${advice.title}: ${culprit.detail}`));
    const facts = [
      [`Step ${step.index}`, step.name],
      ["Kernel", `${step.op} on ${step.kernel} (${step.tier})${step.note ? `: ${step.note}` : ""}`],
      ["Declined", step.declined.join("\n")],
      ["Inputs", step.inputs.join(", ")],
      ["Outputs", step.outputs.join(", ")],
      ["Time", `${duration(step.median)}, from ${duration(step.p10)} to ${duration(step.p90)}, with ${step.busy_threads.toFixed(1)} threads busy`],
      ["Work", `${count(step.flops)} FLOPs on ${bytes(step.bytes)}${step.cycles ? `, in ${count(step.cycles)} cycles` : ""}`],
      ["Vectors", step.padding],
      ["Not fused", step.unfused],
      ["Advice", findings.join("\n")],
    ];
    byId("details").replaceChildren(
      ...facts.filter(([, fact]) => fact).flatMap(([name, fact]) => [element("dt", {}, name), element("dd", {}, fact)]));
    byId("details").hidden = false;
  }

  function reveal(step) {
    if (!rows.includes(step)) {
      byId("filter").value = "";
      arrange();
    }
    const top = rows.indexOf(step) * ROW_HEIGHT;
    const room = scroller.clientHeight - 2 * ROW_HEIGHT;
    if (top < scroller.scrollTop || top > scroller.scrollTop + room) scroller.scrollTop = top - room / 2;
    showRows();
  }

  scroller.onscroll = showRows;
  scroller.onkeydown = (key) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[key.key];
    const next = move && rows[rows.indexOf(view.step) + move];
    if (!next) return;
    key.preventDefault();
    showStep(next);
  };
  byId("filter").oninput = arrange;
  if (profile.why_no_counters) byId("counters-note").textContent = `No hardware counters: ${profile.why_no_counters}.`;
  view.stepListeners.push(showDetails, reveal);
  view.planListeners.push((plan) => {
    columns = COLUMNS.filter((column) => plan.steps.some((step) => column.value(step) !== undefined));
    byId("details").hidden = true;
    arrange();
  });
}
