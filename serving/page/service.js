// Requests to the service. They ask for an API key when one is needed, and wait when the service is busy.

const MAX_RETRIES = 5;
const MAX_WAIT_SECONDS = 30;
const KEY = "mocaption-key"; // in sessionStorage, which ends with the tab

const dialog = document.getElementById("key-dialog");
const forgetButton = document.getElementById("forget-key");

function keep(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  forgetButton.hidden = !key;
}

/** Resolves to whether a key was given. */
async function askForKey(reason) {
  const form = dialog.querySelector("form");
  document.getElementById("key-reason").textContent = reason;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue && form.key.value) keep(form.key.value.trim());
  form.reset();
  return Boolean(dialog.returnValue);
}

function pause(seconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, 1000 * seconds);
    signal.addEventListener("abort", resolve);
  });
}

async function send(path, content, key, signal) {
  const isForm = content instanceof FormData;
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(!isForm && { "Content-Type": "application/json" }),
  };
  const body = isForm ? content : JSON.stringify(content);
  try {
    return await fetch(path, { method: "POST", body, headers, signal });
  } catch (cause) {
    throw new Error("The service could not be reached. Is it running?", { cause });
  }
}

/** A proxy before the service may answer with something other than JSON. */
async function reasonOf(response) {
  const problem = await response.json().catch(() => null);
  return problem?.error ?? `The service answered ${response.status} ${response.statusText}`.trim();
}

/** Sends a FormData or JSON, and resolves to the answer. `say` is told of any wait. */
export async function post(path, content, { signal, say }) {
  for (let retries = 0; ;) {
    const key = sessionStorage.getItem(KEY);
    const response = await send(path, content, key, signal);
    if (response.ok) return response.json();
    const reason = await reasonOf(response);
    if (response.status === 401) {
      keep(null);
      if (await askForKey(key ? "That key was not accepted." : "")) continue;
    } else if (response.status === 403 && key) {
      if (await askForKey(reason)) continue;
    } else if (response.status === 503 && retries++ < MAX_RETRIES) {
      say(`The service is busy. Trying again, ${retries} of ${MAX_RETRIES}…`);
      const seconds = Math.max(Number(response.headers.get("Retry-After")) || 0, retries);
      await pause(Math.min(seconds, MAX_WAIT_SECONDS), signal);
      continue;
    }
    throw new Error(reason);
  }
}

forgetButton.addEventListener("click", () => keep(null));
keep(sessionStorage.getItem(KEY));
