// The header, the buttons and the prompt. They belong to the run under way, whichever run is being looked at.
import { $, Refusal, api, duration, isolated, show } from "./base.js?token={{token}}";

const DEAD_MS = 1000; // for which a button that has just changed takes no tap
const RECENT_MS = 5000; // for which a finger may still be on its way to a prompt that has gone
const NOTICE_MS = 8000;

let latest = null; // the state of the run under way
let contactAt = null;
let pausedAt = 0;
let noticeTimer = 0;

function showBadge(label, className) {
  show("state", label);
  $("state").className = `badge ${className}`;
  document.title = `${label} · thzlab`;
}

function badgeOf(state) {
  if (state.state === "waiting") return ["needs you", "waiting"];
  if (state.state === "running" && state.trouble) return ["retrying", "stopped"];
  const verdict = state.state === "complete" && state.entry?.verdict;
  return verdict ? [`complete: ${state.entry.headline.toLowerCase()}`, verdict] : [state.state, state.state];
}

// drawHeader names the run under way if this page can control that, and otherwise the one being looked at.
export function drawHeader(now, viewed) {
  const state = now.control || !viewed ? now : viewed;
  show("run", state.run || "thzlab");
  showBadge(...badgeOf(state));
  $("simulated").hidden = !state.simulated;
  const giveUp = state.trouble?.give_up_seconds;
  show("trouble", state.trouble && `Retrying${giveUp === undefined ? "" : `, for ${duration(giveUp)} more`}: ${state.trouble.text}`);
}

export function drawControls(now) {
  if (now.state === "paused" && latest?.state !== "paused") pausedAt = Date.now();
  latest = now;
  contactAt = new Date();
  show("contact", "");
  document.body.classList.remove("offline");
  // Each button keeps its place, so that a second tap cannot land on another.
  $("buttons").hidden = !now.control;
  $("pause").disabled = ["pausing", "paused"].includes(now.state);
  $("resume").disabled = now.state !== "paused" || Date.now() - pausedAt < DEAD_MS;
  if (!now.control) $("stopping").hidden = true;
  drawPrompt(now.prompt, now.answered);
}

export function drawNoContact(error) {
  document.body.classList.add("offline");
  for (const id of ["buttons", "stopping", "prompt", "trouble"]) $(id).hidden = true;
  if (latest && !latest.control && ["complete", "stopped"].includes(latest.state)) {
    return show("contact", "thzlab has ended. To open this run and its report, start: thzlab page");
  }
  showBadge("no contact", "stopped");
  const since = contactAt ? ` since ${contactAt.toLocaleTimeString()}` : "";
  const remedy = latest?.control ? `If it has ended, continue with: thzlab resume ${latest.folder}` : "If it has ended, start it again.";
  show("contact", error instanceof Refusal ? `thzlab says: ${error.message}` : `No answer from thzlab${since}, so this page is out of date. ${remedy}`);
}

// The prompt on display, or the last one that was.
const prompt = { id: "", answeredHere: false, goneAt: 0, needsReading: false, liveAt: 0, hadFocus: false };

// A tap that was meant for a prompt which someone else has just answered must not answer the next. So that one is first marked as read.
function drawPrompt(waiting, answered) {
  if (waiting?.id && waiting.id !== prompt.id) {
    const justSeen = prompt.id !== "" && (prompt.goneAt === 0 || Date.now() - prompt.goneAt < RECENT_MS);
    const needsReading = justSeen && !prompt.answeredHere;
    show("prompt-earlier", needsReading && answered && `“${isolated(answered.text)}” has been answered ${answered.by}. This is the next step:`);
    Object.assign(prompt, { id: waiting.id, answeredHere: false, goneAt: 0, needsReading, liveAt: Date.now() + DEAD_MS });
    if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(200);
  }
  if (!waiting) prompt.goneAt ||= Date.now();
  $("prompt").hidden = !waiting;
  $("answer").hidden = !waiting?.id;
  show("prompt-text", waiting?.text);
  drawAnswerButton();
  if (waiting && prompt.hadFocus && document.activeElement === document.body) $("answer").focus({ preventScroll: true });
}

// The button is never truly disabled, as it would then lose the keyboard's focus.
function drawAnswerButton() {
  $("answer").textContent = prompt.needsReading ? "I have read this" : "Done";
  $("answer").className = prompt.needsReading ? "" : "go";
  $("answer").ariaDisabled = Date.now() < prompt.liveAt;
}

async function answer() {
  if ($("answer").ariaDisabled === "true") return;
  const { id, needsReading } = prompt;
  Object.assign(prompt, { hadFocus: document.activeElement === $("answer"), needsReading: false, liveAt: Date.now() + DEAD_MS });
  drawAnswerButton();
  if (needsReading) return;
  prompt.answeredHere = true;
  const taken = await press("answer", { prompt: id });
  if (!taken && prompt.id === id) prompt.answeredHere = false;
}

// press reports whether thzlab has said yes.
async function press(command, query) {
  try {
    await api(command, query, "POST");
    return true;
  } catch (error) {
    show("notice", error instanceof Refusal ? `Nothing was done: ${error.message}.` : "That tap got no reply. It may have arrived all the same.");
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => show("notice", ""), NOTICE_MS);
    return false;
  }
}

$("answer").onclick = answer;
$("answer").onkeydown = (event) => event.repeat && event.preventDefault();
$("pause").onclick = () => press("pause");
$("resume").onclick = () => press("resume");
$("stop").onclick = () => { $("stopping").hidden = false; };
$("stop-not").onclick = () => { $("stopping").hidden = true; };
$("stop-now").onclick = () => press("stop");
