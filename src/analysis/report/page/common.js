// The profile, and what the parts of the page share. Names come from the user's model: they reach the page only as
// text nodes and canvas text, never as markup. Times are in seconds.
const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
profile.advice = profile.advice_file.advice;

// Children that are strings become text nodes.
function element(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const largest = (items, of) => items.reduce((most, item) => Math.max(most, of(item)), -Infinity);
const least = (items, of) => -largest(items, (item) => -of(item));
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// The first index whose item passes a test that the items before it fail and those after it pass.
function firstIndex(items, passes) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

const count = (value) => Math.round(value).toLocaleString("en");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const digits = (value) => (value >= 99.95 ? count(value) : value === 0 ? "0" : value.toPrecision(3));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const wholePercent = (share) => `${count(100 * share)}%`;

function scaled(value, units, write = digits) {
  const [size, unit] = units.findLast(([start]) => value >= start) ?? units[0];
  return `${write(value / size)} ${unit}`;
}
const TIME_UNITS = [[1e-9, "ns"], [1e-6, "µs"], [1e-3, "ms"], [1, "s"]];
const BYTE_UNITS = [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]];
const duration = (seconds) => scaled(seconds, TIME_UNITS);
const bytes = (value) => scaled(value, BYTE_UNITS, value < 2 ** 10 ? count : digits);

// Operators get their colours in the order of their time. The last colour is for all the rest.
const OTHER_COLOUR = 7;
const operatorColours = new Map();
const colourOf = (op) => operatorColours.get(op) ?? OTHER_COLOUR;
const paint = (colour) => `var(--colour-${colour})`;
const swatch = (colour) => element("span", { className: "swatch", style: { background: paint(colour) } });
const legendEntry = (colour, text) => element("span", {}, swatch(colour), text);

// [operator, seconds], the longest first.
function timeByOperator(steps, secondsOf) {
  const times = new Map();
  for (const step of steps) times.set(step.op, (times.get(step.op) ?? 0) + secondsOf(step));
  return [...times].sort((a, b) => b[1] - a[1]);
}

for (const plan of profile.plans) {
  plan.stepSeconds = sum(plan.steps, (step) => step.median);
  plan.steps.forEach((step, index) => {
    Object.assign(step, { plan, index, name: step.nodes.join(", ") || step.op });
    step.share = step.median / plan.stepSeconds || 0;
  });
}
timeByOperator(profile.plans.flatMap((plan) => plan.steps), (step) => step.median * step.plan.runs)
  .slice(0, OTHER_COLOUR)
  .forEach(([op], colour) => operatorColours.set(op, colour));

// The plan and the step that the page shows. Each part listens for their changes.
const view = { plan: undefined, step: undefined, planListeners: [], stepListeners: [] };

function showPlan(plan) {
  Object.assign(view, { plan, step: undefined });
  for (const listener of view.planListeners) listener(plan);
}

function showStep(step) {
  if (step.plan !== view.plan) showPlan(step.plan);
  view.step = step;
  for (const listener of view.stepListeners) listener(step);
}

function goToStep(step) {
  showStep(step);
  byId("steps").scrollIntoView();
}

const describeStep = (step) => [
  step.name,
  `Step ${step.index}: ${step.op} on ${step.kernel}`,
  `${step.inputs[0] ?? ""} → ${step.outputs[0] ?? ""}`,
  `Median ${duration(step.median)}, ${percent(step.share)} of a run`,
];

function showTooltip(pointer, lines) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !lines;
  if (!lines) return;
  tooltip.replaceChildren(...lines.map((line) => element("div", { className: "clipped" }, line)));
  const place = (at, size, room) => `${Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
  tooltip.style.left = "0";
  tooltip.style.left = place(pointer.clientX, tooltip.offsetWidth, innerWidth - 20);
  tooltip.style.top = place(pointer.clientY, tooltip.offsetHeight, innerHeight);
}
addEventListener("scroll", () => showTooltip(), true);
