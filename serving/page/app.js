// The service's page: sends the chosen file, and hands the answer to the viewer.

import "./viewer.js";
import { post } from "./service.js";
import { Task } from "./task.js";

const byId = (id) => document.getElementById(id);
const viewer = document.querySelector("mocaption-viewer");
const { caption: captionForm, align: alignForm, entry: entryForm } = document.forms;
const chooser = byId("chooser");
const uploading = new Task(byId("upload-progress"), byId("upload-error"), viewer);
const adding = new Task(byId("entry-progress"), byId("entry-error"), entryForm);

let file;
let takes = []; // one for each animation: {result, viewer}, or {id, error}
let described; // the description that the entry form was last filled with

const idOf = (take) => take.result?.id ?? take.id;
// An id is FILE#ANIMATION, and the file's name may hold a # too.
const animationOf = (take) => idOf(take).split("#").slice(file.name.split("#").length).join("#");
const filledIn = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

function openFile(files) {
  if (files.length > 1) uploading.fail(`Drop one file at a time, not ${files.length}.`);
  if (files.length !== 1) return;
  [file] = files;
  document.title = `${file.name} · mocaption`;
  byId("name").textContent = file.name;
  byId("welcome").hidden = true;
  captionForm.hidden = false;
  // What was true of the last file would misread this one.
  for (const field of byId("reading").elements) field.value = "";
  showReading(false);
  showTakes([]);
  captionForm.querySelector(".primary").focus();
  caption();
}

/** To fetch, a file that can't be read looks like a service that can't be reached. */
async function checkReadable() {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch (cause) {
    throw new Error(`${file.name}: it is a folder, or has changed since it was chosen`, { cause });
  }
}

async function upload(path, fields, run) {
  await checkReadable();
  const form = new FormData();
  for (const field of Object.entries({ ...fields, format: "viewer", file })) form.set(...field);
  try {
    const answer = await post(path, form, run);
    if (answer.takes.length === 1 && answer.takes[0].error) throw new Error(answer.takes[0].error);
    return answer.takes;
  } catch (error) {
    askForOptionIn(error.message);
    throw error;
  }
}

/** When a file needs an option, its error names it as the command line does. */
function askForOptionIn(message) {
  const named = message.replace(file.name, "").match(/--([a-z-]+)/)?.[1];
  const field = named && byId("reading").elements[named.replace("-", "_")];
  if (!field) return;
  showReading(true);
  field.focus();
}

function caption() {
  return uploading.run("Captioning…", async (run) => {
    showTakes(await upload("v1/captions", filledIn(captionForm), run));
  });
}

function align() {
  const index = chooser.selectedIndex;
  const { detail, ...fields } = { ...filledIn(captionForm), text: alignForm.text.value };
  if (takes.length > 1) fields.animation = animationOf(takes[index]);
  return uploading.run("Aligning…", async (run) => {
    const [aligned] = await upload("v1/alignments", fields, run);
    aligned.result.id = aligned.viewer.id = idOf(takes[index]); // alone, an animation has only its file's id
    showTakes(takes.with(index, aligned));
  });
}

function addEntry() {
  showReport("");
  return adding.run("Adding the entry…", async (run) => {
    const entry = { caption: "", ...filledIn(entryForm), source: "web page" };
    const { added } = await post("v1/entries", { entries: [entry] }, run);
    showReport(added ? "Added." : "It is there already.");
  });
}

function showTakes(found) {
  const chosen = takes.length ? chooser.selectedIndex : found.findIndex((take) => take.result);
  const names = found.map((take) => animationOf(take) + (take.error ? " (failed)" : ""));
  takes = found;
  chooser.replaceChildren(...names.map((name) => new Option(name)));
  chooser.selectedIndex = Math.max(chosen, 0);
  byId("animations").hidden = takes.length < 2;
  showChosen();
  captionForm.scrollIntoView({ block: "nearest" });
}

function showChosen() {
  const take = takes[chooser.selectedIndex];
  viewer.hidden = !take;
  byId("tools").hidden = !take?.result;
  viewer.take = take?.result ? withJson(take) : take;
  if (take?.result?.low_level === described) return; // keep what was typed about this take
  entryForm.reset();
  showReport("");
  described = take?.result?.low_level;
  entryForm.low_level.value = described ?? "";
}

function withJson({ result, viewer }) {
  return { ...viewer, downloads: { ...viewer.downloads, json: `${JSON.stringify(result)}\n` } };
}

function showReading(shown) {
  byId("reading").hidden = !shown;
  byId("show-reading").ariaExpanded = shown;
}

function showReport(text) {
  entryForm.report.value = text;
  byId("use-entry").hidden = !text;
}

function acceptDrops() {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  document.addEventListener("dragover", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", (event) => event.relatedTarget || highlight(false));
  document.addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(false);
    openFile(event.dataTransfer.files);
  });
}

function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

acceptDrops();
onSubmit(captionForm, caption);
onSubmit(alignForm, align);
onSubmit(entryForm, addEntry);
captionForm.detail.addEventListener("change", caption);
chooser.addEventListener("change", showChosen);
byId("use-entry").addEventListener("click", caption);
byId("show-reading").addEventListener("click", () => showReading(byId("reading").hidden));
byId("file").addEventListener("change", ({ target }) => {
  openFile(target.files);
  target.value = ""; // so that the same file can be chosen again
});
for (const button of document.querySelectorAll(".choose")) {
  button.addEventListener("click", () => byId("file").click());
}
