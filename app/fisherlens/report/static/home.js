// The upload form.
"use strict";

const form = byId("upload");

// A field that the method does not use would be refused, so it is neither shown nor sent.
function offerFields() {
  const method = form.elements.method.value;
  for (const part of form.querySelectorAll("[data-methods]")) {
    const users = part.dataset.methods;
    part.hidden = users !== "" && !users.split(" ").includes(method);
    for (const input of part.querySelectorAll("input, select")) input.disabled = part.hidden;
  }
}

form.elements.method.addEventListener("change", offerFields);
addEventListener("pageshow", offerFields);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  // A small job ends within the wait, and its report then opens complete.
  const request = { body: new FormData(form), headers: { Prefer: "wait=0.5" } };
  openJob(form.querySelector("button"), "/v1/fit", request);
});
