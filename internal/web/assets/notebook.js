// The list of runs, and the choice of one to set beside the run that is being looked at.
import { $, Refusal, api, choose, chosen, dateAndTime, element, fill, holding, latestOnly, link, show } from "./base.js?token={{token}}";

const MAX_LISTED = 200;

const list = latestOnly((query) => api("runs", { ...query, limit: MAX_LISTED }));

function runRow(run) {
  const outcome = run.verdict || run.state;
  const frequencies = run.frequencies_ghz && `${run.frequencies_ghz.join(", ")} GHz`;
  const facts = [run.created && dateAndTime(run.created), run.sample, run.models?.join(", "), frequencies, run.simulated && "simulated"];
  const open = () => { choose({ run: run.run }); scrollTo(0, 0); };
  const row = holding("li", element("button", run.run, { className: "link", onclick: open }));
  if (run.report) row.append(element("a", "report", { href: link("report", { run: run.run }), target: "_blank" }));
  row.append(element("span", run.headline?.toLowerCase() ?? outcome, { className: `outcome ${outcome}` }), element("p", facts.filter(Boolean).join(" · "), { className: "quiet" }));
  return row;
}

export async function drawRuns() {
  try {
    const answer = await list(Object.fromEntries(new FormData($("filter"))));
    if (!answer) return;
    fill("runs", answer.runs, runRow);
    show("runs-count", answer.total > answer.runs.length && `These are the newest ${answer.runs.length} of ${answer.total}.`);
  } catch (error) {
    if (error instanceof Refusal) show("runs-count", error.message); // the header tells of a lost contact
  }
}

// drawBesideChoice offers the other runs of a run's sample.
export async function drawBesideChoice(state) {
  const sample = state?.entry?.sample;
  const { runs } = sample ? await api("runs", { sample, limit: MAX_LISTED }).catch(() => ({ runs: [] })) : { runs: [] };
  const others = runs.filter((run) => run.sample === sample && run.run !== state.run).map((run) => run.run);
  $("beside-choice").hidden = others.length === 0;
  fill("beside", ["", ...others], (name) => element("option", name || "its simulation", { value: name }));
  $("beside").value = chosen().beside;
}

$("filter").oninput = drawRuns;
$("filter").onsubmit = (event) => event.preventDefault();
$("beside").onchange = () => choose({ ...chosen(), beside: $("beside").value });
