import { caller, get, token } from "./api.js";
import { counters } from "./counters.js";
import { locks } from "./locks.js";
import { preview } from "./preview.js";
import { sequences } from "./sequences.js";
import { $, el } from "./widgets.js";

const main = $("main");
const signIn = $("#sign-in");

function showStatus(status) {
  const stores = Object.entries({ Redis: status.redis, Ledger: status.ledger });
  const pills = stores.map(([name, { state }]) => el("span", { className: `pill ${state}` }, `${name} ${state === "unused" ? "not in use" : state}`));
  const alarms = stores.filter(([, store]) => store.error).map(([name, store]) => `${name}: ${store.error}`);
  if (status.restored) {
    alarms.push(`On ${new Date(status.restored).toLocaleString()} the ledger was found behind what it had confirmed. Audit the sequences: numbers may repeat.`);
  }
  showHealth(pills, alarms.join("\n"));
  $("#about").textContent = [`namespace ${status.namespace}`, status.tenant && `tenant ${status.tenant}`, `may ${status.role}`].filter(Boolean).join(" · ");
  $("h1").title = status.version;
}

function showHealth(pills, alarm) {
  // A screen reader announces every change to these, so they change only when there is news.
  if ($("#health").textContent !== pills.map((pill) => pill.textContent).join("")) $("#health").replaceChildren(...pills);
  if ($("#alarm").textContent !== alarm) $("#alarm").textContent = alarm;
}

function askForToken() {
  $(".error", signIn).textContent = token.get() ? "The service does not know that token." : "";
  token.clear();
  main.hidden = $("#sign-out").hidden = true;
  signIn.hidden = false;
  signIn.elements.token.focus();
}

async function refreshStatus() {
  try {
    const status = await get("v1/status");
    Object.assign(caller, { role: status.role, tenant: status.tenant });
    showStatus(status);
  } catch (error) {
    if (error.code === "unauthenticated") return askForToken();
    showHealth([el("span", { className: "pill down" }, "Not connected")], error.message);
  }
  main.hidden = false;
}

/** Each part has its own loop, so a slow one delays no other, and requests never pile up. */
async function keepFresh(refresh) {
  while (signIn.hidden) {
    await new Promise((resolve) => setTimeout(resolve, 1500));
    if (!document.hidden) await refresh();
  }
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  token.set(signIn.elements.token.value.replace(/[^!-~]/g, "")); // what a paste may bring along
  location.reload();
};
$("#sign-out").hidden = !token.get();
$("#sign-out").onclick = () => {
  token.clear();
  location.reload();
};

await refreshStatus();
if (signIn.hidden) {
  const select = () => sequences.refresh().then(counters.select);
  addEventListener("hashchange", select);
  select();
  locks.refresh();
  preview();
  for (const part of [sequences, counters, locks]) keepFresh(() => part.refresh());
  keepFresh(refreshStatus);
}
