import { caller, get, lockPath, post } from "./api.js";
import { Listing } from "./listing.js";
import { $, cell, code, confirmed, debounced, el, muted, tag } from "./widgets.js";

const section = $("#locks");
const search = $("input", section);

function age(since) {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(since)) / 1000));
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

const who = (holder) => holder.who || `process ${holder.pid} on ${holder.host}`;

function people(holders) {
  const shown = holders.slice(0, 4).map((holder) =>
    el("div", { title: `process ${holder.pid} on ${holder.host}${holder.token ? `, token ${holder.token}` : ""}` },
      who(holder), muted(` for ${age(holder.since)}`),
      holder.shared && tag("shared"), holder.broken && tag("broken"), holder.behind > 0 && tag(`${holder.behind} more there`)));
  const hidden = holders.length - shown.length;
  return cell(...shown, hidden > 0 && muted(`and ${hidden} more`), holders.length === 0 && muted("–"));
}

function row(lock) {
  const breakable = caller.role === "administer" && lock.holders.some((holder) => !holder.broken);
  return el("tr", {},
    cell(el("strong", {}, lock.name), lock.tenant && tag(lock.tenant)),
    cell(lock.key ? code(lock.key) : muted("–")),
    people(lock.holders),
    people(lock.waiters),
    cell(breakable && el("button", {}, "Break…")));
}

function breakLock({ name, tenant, key, holders }) {
  confirmed({
    verb: "Break",
    title: `Break ${name}?`,
    subject: [tenant && `tenant ${tenant}`, key && `key ${key}`, `held by ${holders.map(who).join(", ")}`].filter(Boolean).join(" · "),
    consequence: "Whoever holds it when you confirm loses it, and their work may stop half done. The next in line enters within five seconds.",
    async act() {
      const { broken } = await post(`${lockPath(name)}/break`, { tenant, key });
      locks.refresh();
      return broken ? `${name} is broken.` : `${name} had been released.`;
    },
  });
}

export const locks = new Listing(section, {
  async load(page) {
    const { locks, next } = await get("v1/locks", { ...page, name: search.value });
    return { items: locks, next };
  },
  row,
  act: breakLock,
  empty: () => (search.value ? "No lock of that name is in use." : "No lock is held or waited for."),
});

search.oninput = debounced(() => locks.restart());
