// The report's controls, and following a job that is still running.
"use strict";

const { job, live, points, view } = JSON.parse(byId("data").textContent);
const MOST_POINTS = 10000;
const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));
let focus = null; // the class that the reader has picked out

function showView() {
  if (view.centers) return drawHistograms(view, focus);
  return drawScatter(view, Number(byId("axis-x")?.value ?? 0), Number(byId("axis-y")?.value ?? 1), focus);
}

function showLegend() {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const buttons = view.groups.map((group, index) => {
    const { colour, glyph } = styleOf(group, index);
    const button = make("button", { title: group.label, ariaPressed: "false" });
    const mark = make("span", { textContent: `${glyph} ` });
    mark.style.color = colour;
    button.append(
      mark,
      make("bdi", { textContent: shortened(group.label, 40) }),
      make("small", { textContent: ` (${group.count.toLocaleString("en")})` }),
    );
    button.onclick = () => {
      focus = focus === index ? null : index;
      buttons.forEach((each, place) => (each.ariaPressed = String(place === focus)));
      showView();
    };
    return button;
  });
  byId("legend").append(...buttons);
}

function showCurve(points) {
  const starts = drawCurve(points, job.direction);
  let note = starts.length > 1 ? `Of ${starts.length} starts, the best is bold.` : "";
  if (!starts.length && !live) note = "The job gave no finite value to draw.";
  if (points.length === 1 && !live) note = "No iteration was needed.";
  byId("curve-note").textContent = note;
}

function showState({ status, phase, progress }) {
  const value = progress?.log_J ?? progress?.J ?? null;
  const parts = [phase ?? status];
  if (progress) parts.push(`start ${progress.start + 1}`, `iteration ${progress.iteration}`);
  if (value !== null) parts.push(`${progress.log_J === null ? "J" : "log J"} = ${value.toPrecision(7)}`);
  byId("state").textContent = `The job is under way: ${parts.join(", ")}.`;
}

// The points so far, of every `stride`. A job that is run again starts its curve again.
function extended({ kept, stride }, fresh) {
  if (fresh.length && fresh[0].attempt !== kept[0]?.attempt) [kept, stride] = [[], 1];
  if (kept.length > MOST_POINTS) stride *= 2;
  return { kept: [...kept, ...fresh].filter((point) => point.index % stride === 0), stride };
}

// Reads on until the job ends, and then loads the finished report.
async function follow() {
  let [curve, cursor, drawnAt] = [{ kept: [], stride: 1 }, "", 0];
  for (;;) {
    try {
      const page = await ask(`${job.links.progress}?after=${cursor}`);
      if (!["queued", "running"].includes(page.status)) return location.reload();
      [curve, cursor] = [extended(curve, page.points), page.next];
      const behind = page.points.length >= 1000;
      if (behind && Date.now() - drawnAt < 500) continue;
      showCurve(curve.kept);
      drawnAt = Date.now();
      showState(await ask(job.links.self, { headers: { Prefer: `wait=${behind ? 0 : 0.3}` } }));
      byId("problem").hidden = true;
    } catch (error) {
      showProblem(error);
      if (error.status < 500) return;
      await pause(2);
    }
  }
}

function onClick(id, action) {
  byId(id)?.addEventListener("click", (event) => action(event.currentTarget));
}

onClick("print", () => print());
onClick("cancel", (button) => openJob(button, job.links.cancel));
onClick("validate", (button) => {
  const body = JSON.stringify({ ...job.options, dataset: job.dataset, method: job.method, cv: 5 });
  openJob(button, "/v1/jobs", { body, headers: { "Content-Type": "application/json" } });
});
for (const select of document.querySelectorAll(".axes select")) select.onchange = showView;

if (view) {
  showLegend();
  showView();
}
showCurve(points);
if (live) follow();
