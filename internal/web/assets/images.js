// A scan's image, beside its simulation or the same scan of another run.
import { $, Refusal, api, chosen, duration, element, show } from "./base.js?token={{token}}";

const RANGE_DB = 40;
const MISSING = [112, 128, 150, 255];
const BAR_LEVELS = 128;

for (const id of ["measured", "simulation"]) $(id).append($("panel").content.cloneNode(true));

export const scanName = (scan) => [scan.object, scan.direction, scan.z_mm && `z = ${scan.z_mm} mm`].filter(Boolean).join(", ") || scan.scan;

// colour goes from black through red and yellow to white as share goes from 0 to 1.
const colour = (share) => [765 * share, 765 * share - 255, 765 * share - 510, 255];

function paint(canvas, rows, shareOf) {
  Object.assign(canvas, { width: rows[0].length, height: rows.length });
  const picture = new ImageData(canvas.width, canvas.height);
  rows.flat().forEach((value, i) => picture.data.set(value === null ? MISSING : colour(shareOf(value)), 4 * i));
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

const present = (rows) => rows.flat().filter((value) => value !== null);
const peakOf = (rows) => present(rows).reduce((a, b) => Math.max(a, b), 0);
const short = (value) => String(+value.toPrecision(3));

function linearScale(low, high, unit = "") {
  return { shareOf: (value) => (value - low) / (high - low || 1), labels: [short(low), short((low + high) / 2), short(high) + unit] };
}

function powerScale(top) {
  if (!$("decibels").checked) return linearScale(0, top);
  const topDB = 10 * Math.log10(top || 1);
  return {
    shareOf: (value) => (value > 0 ? 1 + (10 * Math.log10(value) - topDB) / RANGE_DB : 0),
    labels: [topDB - RANGE_DB, topDB - RANGE_DB / 2, topDB].map((db) => `${Math.round(db)} dB`),
  };
}

function ownScale(rows, unit) {
  if (unit === "power") return powerScale(peakOf(rows));
  return linearScale(present(rows).reduce((a, b) => Math.min(a, b), peakOf(rows)), peakOf(rows), " V");
}

function drawPanel(id, { caption, image, rows, scale }) {
  const part = (selector) => $(id).querySelector(selector);
  const label = (selector, texts) => part(selector).replaceChildren(...texts.map((text) => element("span", text)));
  part("figcaption").textContent = part(".image").ariaLabel = caption;
  part(".plot").hidden = !rows;
  if (!rows) return;
  const ends = (axis) => [axis[0], (axis[0] + axis.at(-1)) / 2, axis.at(-1)].map((mm) => String(+mm.toFixed(1)));
  const [left, middle, right] = ends(image.x_mm);
  label(".x", [left, middle, `${right} mm`]);
  label(".y", ends(image.y_mm));
  label(".levels", scale.labels);
  part(".image").style.aspectRatio = Math.min(Math.max(image.x_mm.length / image.y_mm.length, 0.5), 4);
  paint(part(".image"), rows, scale.shareOf);
  paint(part(".bar"), [Array.from({ length: BAR_LEVELS }, (_, i) => i / (BAR_LEVELS - 1))], (share) => share);
}

function simulationPanel(image) {
  const caption = image.simulated ? "Simulation of the design" : "No simulation";
  return { caption, image, rows: image.simulated, unit: "power", calibrated: true };
}

async function besidePanel(scan, run) {
  const beside = await api("beside", { scan: scan.scan, run });
  if (!beside.scan) return { caption: beside.why };
  const image = await api("image", { scan: beside.scan });
  const caption = beside.why ? `${beside.scan}. ${beside.why}` : `${beside.scan}: correlation ${beside.pcc.toFixed(3)}`;
  return { ...image, caption, image, rows: image.measured };
}

// peakOfBoth is the highest power in this object's scans, so that a direction which is blocked looks dark.
async function drawImages(scan, peakOfBoth, besideRun) {
  const image = await api("image", { scan: scan.scan });
  const caption = `Measured ${image.unit}, peak ${short(peakOf(image.measured))}`;
  const left = { ...image, caption, image, rows: image.measured };
  const right = besideRun ? await besidePanel(scan, besideRun) : simulationPanel(image);
  const panels = [left, right].filter((panel) => panel.rows);
  const shared = panels.every((panel) => panel.calibrated) && powerScale(Math.max(peakOfBoth, ...panels.map((panel) => peakOf(panel.rows))));
  for (const panel of panels) panel.scale = shared || ownScale(panel.rows, panel.unit);
  drawPanel("measured", left);
  drawPanel("simulation", right);
  const scales = shared ? "Power is a fraction of the open beam, on one scale for both images and directions." : "Each image has its own scale.";
  show("scale", `${scales} x is to the right, y down. Grey has no value.`);
}

function timeLeft(scan, troubled) {
  if (scan.state !== "running") return scan.state;
  if (troubled) return "held up by a fault";
  return scan.points < scan.total ? `${duration(Math.max(scan.left_seconds, 1))} left` : "checking the position";
}

let drawnKey = "";
let drawing = false;

export async function drawScan({ scan, scans, trouble }) {
  $("scan").hidden = !scan;
  if (!scan) return;
  show("scan-title", scanName(scan) + (scan.mode ? ` (${scan.mode})` : ""));
  Object.assign($("progress"), { max: scan.total || 1, value: scan.points });
  show("points", `${scan.points} of ${scan.total} points`);
  show("left", timeLeft(scan, trouble));
  const alike = scans.filter((other) => other.object === scan.object && other.frequency_ghz === scan.frequency_ghz && other.state !== "redone");
  const peakOfBoth = Math.max(0, ...alike.map((other) => other.peak ?? 0));
  const identity = `${scan.scan} ${scan.id} `;
  const key = identity + [scan.points, scan.state, peakOfBoth, chosen().beside, $("decibels").checked];
  if (!drawnKey.startsWith(identity)) $("images").hidden = true; // never another scan's image under this one's name
  if (key === drawnKey || drawing) return;
  drawing = true;
  try {
    await drawImages(scan, peakOfBoth, chosen().beside);
    drawnKey = key;
    $("images").hidden = false;
    show("image-problem", "");
  } catch (error) {
    if (!(error instanceof Refusal)) return;
    drawnKey = key;
    $("images").hidden = true;
    show("image-problem", `There is no image: ${error.message}.`);
  } finally {
    drawing = false;
  }
}
