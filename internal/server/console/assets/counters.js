// The counters of the sequence that the URL's fragment names.

import { caller, get, post, sequencePath } from "./api.js";
import { Listing } from "./listing.js";
import { $, capacity, cell, code, confirmed, debounced, el, muted, numberCell, tag } from "./widgets.js";

const section = $("#counters");
let sequence; // its definition, once that has arrived

export const linkTo = (name) => `#${new URLSearchParams({ sequence: name })}`;
export const selectedName = () => new URLSearchParams(location.hash.slice(1)).get("sequence");

const showsTenant = () => sequence.per_tenant && !caller.tenant;

/** The names of what identifies a counter, in the order in which the ledger sorts them. */
const parts = () => [...(showsTenant() ? ["tenant"] : []), ...sequence.scope, ...(sequence.reset === "never" ? [] : ["period"])];
const values = (counter) => [...(showsTenant() ? [counter.tenant] : []), ...counter.scope, ...(counter.period ? [counter.period] : [])];

/** The last box that is filled in is a prefix, and those before it match exactly. So a search is one seek in the index. */
function filter() {
  const inputs = [...section.querySelectorAll(".filters input")];
  inputs.forEach((input, i) => (input.disabled = i > 0 && (inputs[i - 1].disabled || !inputs[i - 1].value)));
  const scope = inputs.filter((input) => !input.disabled && input.value).map((input) => input.value);
  const prefix = scope.pop();
  const tenant = showsTenant() ? scope.shift() : "";
  return { tenant, scope, prefix };
}

function layOut() {
  const oninput = debounced(() => listing.restart());
  $(".filters", section).replaceChildren(...parts().map((part) => el("input", { type: "search", placeholder: part, ariaLabel: `Search by ${part}`, oninput })));
  $("thead", section).replaceChildren(el("tr", {},
    ...parts().map((part) => el("th", {}, part)),
    el("th", { className: "number" }, "Last number"), el("th", {}, "Capacity used"), cell(), cell()));
}

function row(counter) {
  return el("tr", {},
    ...values(counter).map((value) => cell(value ? code(value) : muted("empty"))),
    numberCell(counter.last),
    cell(capacity(counter.used)),
    cell(counter.in_redis && tag("in Redis"), counter.expires && tag(`expires ${new Date(counter.expires).toLocaleString()}`)),
    cell(caller.role === "administer" && el("button", {}, "Advance…")));
}

function advance(counter) {
  const { name } = sequence;
  const { tenant, scope, period } = counter;
  confirmed({
    verb: "Advance",
    title: `Advance ${name}?`,
    subject: [...parts().map((part, i) => `${part} ${values(counter)[i]}`), `last number ${counter.last}`].join(" · "),
    consequence: "The counter continues above the number that you give. The numbers that it passes will not be issued.",
    asksValue: true,
    async act(value) {
      const { last } = await post(`${sequencePath(name)}/advance`, { tenant, scope, period, value });
      listing.refresh();
      return BigInt(last) > BigInt(value) ? `${name} was at ${last} already.` : `${name} is now at ${last}.`;
    },
  });
}

const listing = new Listing(section, {
  async load(page) {
    const name = selectedName();
    if (sequence?.name !== name) {
      const found = await get(sequencePath(name));
      if (name !== selectedName()) return {};
      sequence = found;
      layOut();
    }
    const { counters, next } = await get(`${sequencePath(name)}/counters`, { ...page, ...filter() });
    return { items: counters, next };
  },
  row,
  act: advance,
  empty: () => "No counters match.",
});

export const counters = {
  refresh: () => !section.hidden && listing.refresh(),

  async select() {
    section.hidden = !selectedName();
    if (section.hidden) return;
    $(".name", section).textContent = selectedName();
    for (const part of [".filters", "thead", "tbody"]) $(part, section).replaceChildren();
    sequence = undefined;
    await listing.restart();
    section.scrollIntoView({ block: "nearest" });
  },
};
