// What both pages need.
"use strict";

const byId = (id) => document.getElementById(id);

// The service's JSON reply. A refusal is thrown with the service's own words.
async function ask(path, request) {
  // fetch refuses an address with a password in it, which the page's own may have.
  const reply = await fetch(location.origin + path, request);
  const body = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(body.detail), { status: reply.status });
  return body;
}

function showProblem(error) {
  const silent = error.status === undefined;
  byId("problem").textContent = silent ? "The service does not answer. Is it running?" : error.message;
  byId("problem").hidden = false;
  byId("problem").scrollIntoView({ block: "nearest" });
}

// Sends a request that answers with a job, and opens that job's report.
async function openJob(button, path, request) {
  button.disabled = true;
  byId("problem").hidden = true;
  try {
    location.assign((await ask(path, { method: "POST", ...request })).links.report);
  } catch (error) {
    showProblem(error);
  }
  button.disabled = false;
}

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
