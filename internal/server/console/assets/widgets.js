// The page's small parts. Names, scopes and keys only ever become text nodes.

export const $ = (selector, parent = document) => parent.querySelector(selector);

export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const cell = (...children) => el("td", {}, ...children);
export const numberCell = (content) => el("td", { className: "number" }, content);
export const code = (text) => el("code", {}, text);
export const muted = (text) => el("span", { className: "muted" }, text);
export const tag = (text) => el("span", {}, " ", el("span", { className: "tag" }, text));

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function ratePlot(rates) {
  const [width, height, peak] = [120, 22, Math.max(...rates, 1)];
  const points = rates.map((rate, i) => `${(i * width) / (rates.length - 1)},${height * (1 - rate / peak)}`).join(" ");
  const plot = svg("svg", { class: "plot", width, height, "aria-hidden": true },
    svg("polygon", { points: `0,${height} ${points} ${width},${height}` }),
    svg("polyline", { points }));
  return el("div", { className: "gauge" }, plot, `${compact.format(rates.at(-1))}/s`);
}

export function capacity(used) {
  const width = 70;
  const bar = svg("svg", { width, height: 6, "aria-hidden": true },
    svg("rect", { class: "track", width, height: 6, rx: 3 }),
    svg("rect", { class: "level", width: used * width, height: 6, rx: 3 }));
  const severity = used >= 0.95 ? "full" : used >= 0.8 ? "high" : "";
  return el("div", { className: `gauge ${severity}` }, bar, used > 0 && used < 0.01 ? "<1%" : `${Math.floor(used * 100 + 1e-9)}%`);
}

export function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}

let toastTimer;

function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 5000);
}

/** Asks before it runs act, which returns what to tell the operator. With asksValue, act gets a number. */
export function confirmed({ verb, title, subject, consequence, asksValue = false, act }) {
  const dialog = $("#confirm");
  const form = $("form", dialog);
  const { value, cancel, proceed } = form.elements;
  form.reset();
  $("h2", form).textContent = title;
  $(".subject", form).textContent = subject;
  $(".consequence", form).textContent = consequence;
  $(".error", form).textContent = "";
  value.disabled = value.parentElement.hidden = !asksValue;
  proceed.textContent = verb;
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    proceed.disabled = true;
    try {
      toast(await act(value.value.trim()));
      dialog.close();
    } catch (error) {
      $(".error", form).textContent = error.message;
    }
    proceed.disabled = false;
  };
  dialog.showModal();
}
