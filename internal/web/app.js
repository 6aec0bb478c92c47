// The page polls the JSON API. Whatever comes from a run is only ever set as textContent.
const token = new URLSearchParams(location.search).get("token");
const $ = (id) => document.getElementById(id);
const POLL_MS = 400;
const RUNS_EVERY_MS = 5000;

// What is being looked at; empty is whatever is under way.
const chosen = { run: "", scan: "" };
let latest = null; // the last state
let imageKey = "";
let runsAt = 0;
let noticeUntil = 0;

async function api(path, query = {}, method = "GET") {
  const reply = await fetch(`/api/${path}?${new URLSearchParams(query)}`,
    { method, headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(20000) });
  const body = await reply.json();
  if (!reply.ok) throw new RangeError(body.error);
  return body;
}

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function row(...cells) {
  const item = document.createElement("li");
  item.append(...cells);
  return item;
}

function show(id, text) {
  $(id).hidden = !text;
  if ($(id).textContent !== (text || "")) $(id).textContent = text || "";
}

// Lists are rebuilt only when they change, or a click could land on an element that has just been replaced.
const drawn = new Map();
function fill(id, items, render) {
  const key = JSON.stringify(items);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  $(id).replaceChildren(...items.flatMap(render));
}

function duration(seconds) {
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  return s < 3600 ? `${Math.floor(s / 60)} min ${s % 60} s` : `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
}

function choose(run, scan) {
  Object.assign(chosen, { run, scan });
  scrollTo(0, 0);
  refresh();
}

function drawHeader(state) {
  const label = state.state === "waiting" ? "needs you" : state.state;
  show("run", state.run || "thzlab");
  show("state", label);
  $("state").className = `badge ${state.state}`;
  $("simulated").hidden = !state.simulated;
  document.title = `${label} · thzlab`;
  $("back").hidden = !chosen.run && !chosen.scan;
  $("pause").hidden = !state.control || state.state === "paused";
  $("resume").hidden = !state.control || state.state !== "paused";
  $("stop").hidden = !state.control;
  show("reason", state.reason);
  show("step", state.step && `line ${state.step.line}: ${state.step.call}`);
}

// A new prompt's button is dead for a moment, so that a double click cannot answer it unread.
function drawPrompt(prompt) {
  $("prompt").hidden = !prompt;
  show("prompt-text", prompt?.text);
  const id = prompt?.id ?? "";
  $("answer").hidden = !id;
  if ($("answer").value === id) return;
  Object.assign($("answer"), { value: id, disabled: true });
  if (!id) return;
  setTimeout(() => { if ($("answer").value === id) $("answer").disabled = false; }, 600);
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(200);
}

function drawInstruments(bench) {
  const rows = [];
  if (bench) {
    const { lockin, reading } = bench;
    rows.push(["Bench", bench.bench], ["Source", `${bench.frequency_ghz} GHz`],
      ["Lock-in", `${lockin.time_constant_ms} ms, ${lockin.slope_db} dB/octave, ${lockin.auto_range ? "auto" : `${lockin.sensitivity_v} V`} range`]);
    if (reading) {
      rows.push(["Attenuator", `${bench.attenuation_db} dB`],
        ["Last point", `x ${reading.x_mm.toFixed(1)} mm, y ${reading.y_mm.toFixed(1)} mm`], ["Reading", `${reading.volts.toFixed(4)} V`]);
    }
    if (bench.problem) rows.push(["Problem", bench.problem, "warning"]);
  }
  fill("instruments", rows, ([name, text, className = ""]) => [element("dt", name), element("dd", text, { className })]);
}

const scanName = (scan) => [scan.object, scan.direction].filter(Boolean).join(", ") || scan.scan;

function drawLists(state) {
  fill("messages", state.messages.toReversed(), (m) => row(
    element("span", m.text, { className: m.warning ? "warning" : "" }), element("time", new Date(m.time).toLocaleTimeString())));
  fill("scans", state.scans.map((s) => [s.scan, `${s.number}. ${scanName(s)}`, s.state]), ([id, name, condition]) => row(
    element("button", name, { className: "link", onclick: () => choose(chosen.run, id) }), element("span", condition, { className: "quiet" })));
}

function drawRuns(runs) {
  fill("runs", runs, (run) => row(
    element("button", run.run, { className: "link", onclick: () => choose(run.run, "") }),
    element("span", run.verdict || run.state, { className: run.verdict === "fail" ? "fail" : "quiet" }),
    ...(run.report ? [element("a", "report", { href: `/api/report?${new URLSearchParams({ run: run.run, token })}`, target: "_blank" })] : [])));
}

// paint draws rows of values, black through red and yellow to white; a missing one is blue-grey. It returns the peak.
function paint(canvas, rows, fromZero) {
  const values = rows.flat();
  const present = values.filter((v) => v !== null);
  const high = present.reduce((a, b) => Math.max(a, b), -Infinity);
  const low = fromZero ? 0 : present.reduce((a, b) => Math.min(a, b), Infinity);
  canvas.width = rows[0].length;
  canvas.height = rows.length;
  const picture = new ImageData(canvas.width, canvas.height);
  values.forEach((value, i) => {
    const level = 765 * (value - low) / (high - low || 1);
    picture.data.set(value === null ? [112, 128, 150, 255] : [level, level - 255, level - 510, 255], 4 * i);
  });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return present.length ? high : null;
}

async function drawScan(scan) {
  $("scan-body").hidden = !scan;
  show("scan-title", scan ? `${scanName(scan)} (${scan.mode})` : "No scan yet");
  if (!scan) return;
  Object.assign($("progress"), { max: scan.total, value: scan.points });
  show("points", `${scan.points} of ${scan.total} points`);
  show("left", scan.state === "running" ? `${duration(scan.left_seconds)} left` : scan.state);
  const key = `${scan.scan} ${scan.id} ${scan.points} ${scan.state}`;
  if (key === imageKey) return;
  const image = await api("image", { scan: scan.scan });
  imageKey = key;
  const peak = paint($("measured"), image.measured, image.unit === "power");
  show("measured-caption", `Measured ${image.unit}${peak === null ? "" : `, peak ${peak.toPrecision(3)}`}`);
  paint($("simulation"), image.simulated ?? [[null]], true);
  show("simulation-caption", image.simulated ? "Simulation of the design" : "No simulation");
  const span = (axis) => `${+axis[0].toFixed(2)} to ${+axis.at(-1).toFixed(2)} mm`;
  show("extent", `x ${span(image.x_mm)}, y ${span(image.y_mm)} downwards. Each image has its own colour scale.`);
}

let refreshes = 0;
async function refresh() {
  const mine = ++refreshes;
  try {
    const now = await api("state");
    const state = chosen.run ? await api("state", { run: chosen.run }) : now;
    if (mine !== refreshes) return;
    latest = now;
    drawHeader(state);
    drawPrompt(now.prompt); // whatever is being looked at
    drawInstruments(state.instruments);
    drawLists(state);
    await drawScan(state.scans.find((scan) => scan.scan === chosen.scan) ?? state.scan);
    if (Date.now() - runsAt > RUNS_EVERY_MS || now.state !== drawn.get("state")) {
      drawRuns((await api("runs")).runs);
      runsAt = Date.now();
      drawn.set("state", now.state);
    }
    if (Date.now() > noticeUntil) show("notice", "");
  } catch (error) {
    lost(error);
  }
}

function lost(error) {
  if (error instanceof RangeError) return show("notice", error.message);
  const ended = ["complete", "stopped"].includes(latest?.state);
  show("notice", ended ? "thzlab has ended. To look at runs and reports, start: thzlab page"
    : "No answer from thzlab, so this page may be out of date. Trying again.");
  if (!ended) document.title = "no answer · thzlab";
  for (const id of ["pause", "resume", "stop", "prompt"]) $(id).hidden = true;
}

async function press(command, query) {
  try {
    await api(command, query, "POST");
  } catch (error) {
    noticeUntil = Date.now() + 5000;
    show("notice", `That did not get through: ${error.message}`);
  }
  refresh();
}

for (const command of ["pause", "resume", "stop"]) $(command).onclick = () => press(command);
$("answer").onclick = () => press("answer", { prompt: $("answer").value });
$("back").onclick = () => choose("", "");

for (;;) {
  await refresh();
  await new Promise((wake) => setTimeout(wake, POLL_MS));
}
