import { get } from "./api.js";
import { linkTo, selectedName } from "./counters.js";
import { Listing } from "./listing.js";
import { $, capacity, cell, code, debounced, el, muted, numberCell, ratePlot, tag } from "./widgets.js";

const section = $("#sequences");
const search = $("input", section);
const restarts = { never: "never", hour: "hourly", day: "daily", week: "weekly", month: "monthly", quarter: "quarterly", year: "yearly" };

function row(sequence) {
  const { name, current, activity } = sequence;
  const per = [...(sequence.per_tenant ? ["tenant"] : []), ...sequence.scope];
  const used = current?.used ?? activity?.used;
  return el("tr", { className: name === selectedName() ? "selected" : "" },
    cell(el("a", { href: linkTo(name) }, name), per.length > 0 && tag(`per ${per.join(", ")}`), sequence.gapless && tag("gapless")),
    cell(code(sequence.pattern)),
    cell(restarts[sequence.reset], sequence.zone && muted(` ${sequence.zone}`)),
    current ? numberCell(current.last) : el("td", { className: "number muted", title: "Open the sequence to see its counters" }, "–"),
    cell(activity ? ratePlot(activity.rates) : muted("–")),
    cell(used === undefined ? muted("–") : capacity(used)));
}

export const sequences = new Listing(section, {
  async load(page) {
    const { sequences, next } = await get("v1/sequences", { ...page, prefix: search.value });
    return { items: sequences, next };
  },
  row,
  empty: () => (search.value ? "No name starts with that." : `None yet. Try: curl -X POST ${new URL("v1/sequences/order/next", location)}`),
});

search.oninput = debounced(() => sequences.restart());
