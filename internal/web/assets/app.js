// The page polls the JSON API, and draws the run that is being looked at.
import { $, Refusal, api, choose, chosen, dateAndTime, duration, element, fill, holding, isolated, link, show, sleep } from "./base.js?token={{token}}";
import { drawControls, drawHeader, drawNoContact } from "./controls.js?token={{token}}";
import { drawScan, scanName } from "./images.js?token={{token}}";
import { drawBesideChoice, drawRuns } from "./notebook.js?token={{token}}";

const POLL_MS = 400;
const SILENCE_MS = 2000;
const RUNS_EVERY_MS = 3000;

let now = null; // the state of whatever is under way
let viewed = null; // and of what is being looked at

function drawVerdict({ run, state, entry }) {
  const verdict = state === "complete" && entry?.verdict;
  $("verdict").hidden = !verdict && !entry?.report;
  $("verdict").className = verdict || "";
  show("verdict-word", verdict ? entry.headline : "No verdict on the whole run");
  show("verdict-reason", verdict && entry.verdict_reason);
  Object.assign($("report"), { hidden: !entry?.report, href: link("report", { run }) });
}

function whenNeeded(state) {
  const seconds = state.outlook.needed_seconds;
  if (state.prompt) return "needs you now";
  if (seconds === null) return "will not need you again";
  return seconds < 1 ? "needs you soon" : `needs you in ${duration(seconds)}`;
}

const stepWords = (text) => text.replace(/(?<=^Ask: ).*/s, isolated);

// Each line of each string in a call runs in its own direction, and the code around it from left to right. The last string may be cut short.
const withIsolatedStrings = (call) =>
  call.replace(/"((?:[^"\\]|\\.)*)("?)/g, (_, text, end) => `"${text.split("\\n").map(isolated).join("\\n")}${end}`);

function drawOutlook(state) {
  const { step, outlook } = state;
  $("outlook").hidden = !step;
  if (!step) return;
  show("step", outlook ? `Step ${outlook.step} of ${outlook.steps}: ${stepWords(step.text)}` : stepWords(step.text));
  show("step-line", `line ${step.line}: ${withIsolatedStrings(step.call)}`);
  $("overall").hidden = !outlook;
  if (!outlook) return;
  $("overall-progress").value = outlook.done;
  show("overall-left", outlook.left_seconds < 1 ? "almost done" : `about ${duration(outlook.left_seconds)} left in all`);
  show("needed", whenNeeded(state));
  show("next", outlook.next.length > 0 && `Then: ${outlook.next.map(stepWords).join(" · ")}`);
}

function instrumentRows(bench) {
  const { lockin, reading } = bench;
  const range = lockin.auto_range ? "auto" : `${lockin.sensitivity_v} V`;
  return [
    ["Bench", bench.bench],
    ["Source", `${bench.frequency_ghz} GHz`],
    ["Lock-in", `${lockin.time_constant_ms} ms, ${lockin.slope_db} dB/octave, ${range} range`],
    ["Attenuator", reading && `${bench.attenuation_db} dB`],
    ["Last point", reading && `${reading.volts.toFixed(4)} V at x ${reading.x_mm.toFixed(1)} mm, y ${reading.y_mm.toFixed(1)} mm`],
  ];
}

function drawAbout({ entry = {}, instruments }) {
  const rows = [
    ["Started", entry.created && dateAndTime(entry.created)], ["Sample", entry.sample], ["Note", entry.note], ["Model", entry.models?.join(", ")],
    ...(instruments ? instrumentRows(instruments) : []),
  ];
  fill("about", rows.filter(([, text]) => text), ([name, text]) => [element("dt", name), element("dd", text)]);
}

function drawFiles({ run, files = [] }) {
  $("results").hidden = files.length === 0;
  const items = files.map((name) => ({ name: name.split("/").at(-1), href: link("file", { run, name }) }));
  fill("plots", items.filter(({ name }) => name.endsWith(".png")), ({ name, href }) => element("img", "", { src: href, alt: name }));
  fill("files", items, ({ name, href }) => holding("li", element("a", name, { href, target: "_blank" })));
}

function drawLists({ run, scans, messages }) {
  fill("messages", messages.toReversed(), ({ text, warning, time }) =>
    holding("li", element("span", text, { className: warning ? "warning" : "" }), element("time", new Date(time).toLocaleTimeString())));
  const sweep = new Set(scans.map((scan) => scan.frequency_ghz).filter(Boolean)).size > 1;
  const rows = scans.map((scan) => [scan.scan, `${scan.number}. ${scanName(scan)}${sweep ? `, ${scan.frequency_ghz} GHz` : ""}`, scan.state]);
  fill("scans", rows, ([scan, name, state]) => holding("li",
    element("button", name, { className: "link", onclick: () => { choose({ ...chosen(), run, scan }); $("scan").scrollIntoView({ block: "center" }); } }),
    element("span", state, { className: "quiet" })));
}

const noRuns = (folder) => `There are no runs in ${folder} yet. Make one there, for example with: thzlab demo --out demo`;

function drawRun(state) {
  const elsewhere = state.run !== now.run || state.scan?.scan !== now.scan?.scan;
  $("viewing").hidden = !elsewhere || !now.control;
  show("viewing-text", `You are looking at ${state.scan?.scan ?? state.run}, which is ${state.run === now.run ? state.scan?.state : state.state}.`);
  show("reason", state.state === "idle" ? noRuns(state.folder) : state.reason);
  for (const id of ["log", "details", "scan-list"]) $(id).hidden = !state.run;
  drawVerdict(state);
  drawOutlook(state);
  drawAbout(state);
  drawFiles(state);
  drawLists(state);
  drawScan(state);
}

// A run that has gone is drawn as an empty one, with the reason.
async function stateOf({ run, scan }) {
  try {
    return await api("state", { run, scan });
  } catch (error) {
    if (!(error instanceof Refusal)) return null;
    return { run: "", state: "not found", reason: `${run} cannot be shown: ${error.message}.`, scans: [], messages: [] };
  }
}

async function refreshViewed() {
  const search = location.search;
  const state = chosen().run || chosen().scan ? await stateOf(chosen()) : now;
  if (!state || !now || search !== location.search || document.body.classList.contains("offline")) return;
  const changed = state.run !== viewed?.run || state.state !== viewed?.state;
  viewed = state;
  drawHeader(now, viewed);
  drawRun(viewed);
  if (changed) refreshNotebook();
}

async function refreshNow() {
  const silence = setTimeout(drawNoContact, SILENCE_MS);
  try {
    now = await api("state");
    drawControls(now);
    await refreshViewed();
  } catch (error) {
    drawNoContact(error);
  } finally {
    clearTimeout(silence);
  }
}

const refreshNotebook = () => Promise.all([drawRuns(), drawBesideChoice(viewed)]);

async function repeat(refresh, everyMS) {
  for (;;) {
    await refresh();
    await sleep(everyMS);
  }
}

$("back").onclick = () => choose({});
$("decibels").onchange = refreshViewed;
addEventListener("popstate", () => { refreshViewed(); drawBesideChoice(viewed); });
repeat(refreshNow, POLL_MS);
repeat(refreshNotebook, RUNS_EVERY_MS);
