import { post } from "./api.js";
import { $, code, debounced, el, muted } from "./widgets.js";

const form = $("#preview form");
const noLimit = "9223372036854775807";
let latest;

/** Reads "branch=NYC, till=2". A part without a value stands for itself. */
function scopeOf(text) {
  const parts = text.split(",").filter((part) => part.trim());
  return Object.fromEntries(parts.map((part) => part.split("=").map((side) => side.trim())).map(([name, value]) => [name, value ?? name]));
}

function describe({ reset, max, samples }) {
  const room = max === noLimit ? "" : ` It has room for ${BigInt(max).toLocaleString("en")} numbers.`;
  return [
    ...samples.map(({ period, numbers }) => el("div", { className: "sample" }, period && muted(period), ...numbers.map(code))),
    muted((reset === "never" ? "The counter never restarts." : `The counter restarts every ${reset}.`) + room),
  ];
}

export async function preview() {
  const fields = Object.fromEntries(new FormData(form));
  const request = (latest = post("v1/preview", { ...fields, scope: scopeOf(fields.scope) }));
  const result = await request.then(describe, (error) => [el("code", { className: "error" }, error.message)]);
  if (request === latest) $("#preview output").replaceChildren(...result);
}

form.oninput = debounced(preview);
form.onsubmit = (event) => event.preventDefault();
