import { $, el } from "./widgets.js";

/** A table that shows one page of a listing, and keeps it fresh. */
export class Listing {
  #cursors = [""]; // of the pages that led here, and this one
  #next;
  #latest; // the request whose answer is to be shown

  /**
   * load({after, limit}) resolves to {items, next}. row(item) makes a <tr>, whose
   * button calls act(item). empty() says why there is nothing to show.
   */
  constructor(section, { load, row, act, empty }) {
    Object.assign(this, { load, row, empty, items: [], body: $("tbody", section) });
    this.note = el("p", { hidden: true });
    this.previous = el("button", { name: "previous", onclick: () => this.#go(this.#cursors.slice(0, -1)) }, "Previous");
    this.following = el("button", { name: "next", onclick: () => this.#go([...this.#cursors, this.#next]) }, "Next");
    this.position = el("span", { className: "muted" });
    this.pager = el("nav", { hidden: true }, this.position, this.previous, this.following);
    section.append(this.note, this.pager);
    this.body.addEventListener("click", ({ target }) => {
      if (target.matches("button")) act(this.items[target.closest("tr").sectionRowIndex]);
    });
  }

  restart() {
    return this.#go([""]);
  }

  #go(cursors) {
    this.#cursors = cursors;
    this.previous.disabled = this.following.disabled = true;
    return this.refresh();
  }

  async refresh() {
    const request = (this.#latest = this.load({ after: this.#cursors.at(-1), limit: 25 }));
    const { items = [], next, error } = await request.catch((error) => ({ error }));
    if (request !== this.#latest) return;

    this.items = items;
    this.#next = next;
    this.#show(items.map(this.row));
    this.note.hidden = items.length > 0;
    this.note.className = error ? "error" : "note muted";
    this.note.textContent = error?.message ?? this.empty();
    this.position.textContent = `Page ${this.#cursors.length}`;
    this.previous.disabled = this.#cursors.length === 1;
    this.following.disabled = !next;
    this.pager.hidden = this.previous.disabled && this.following.disabled;
  }

  /** Replaces only the cells that changed, so that focus, selection and a click under way survive. */
  #show(rows) {
    while (this.body.rows.length > rows.length) this.body.lastChild.remove();
    rows.forEach((row, i) => {
      const shown = this.body.rows[i];
      if (!shown) return this.body.append(row);
      if (shown.cells.length !== row.cells.length) return shown.replaceWith(row);
      shown.className = row.className;
      [...row.cells].forEach((cell, j) => cell.isEqualNode(shown.cells[j]) || shown.cells[j].replaceWith(cell));
    });
  }
}
