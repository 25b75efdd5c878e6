// Pages come whole from the server. This sends their forms, keeps live ones fresh, and puts times in the reader's zone.
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en");
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showTimes() {
  for (const time of all("time")) {
    const date = new Date(time.dateTime);
    if (isNaN(date)) continue;
    const seconds = (date - Date.now()) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const ago = unit ? relative.format(Math.round(seconds / size), unit) : seconds > 1 ? "within a minute" : "just now";
    time.textContent = time.classList.contains("ago") ? ago : absolute.format(date);
    time.title = date.toString();
  }
}

async function send(form, button) {
  const answer = form.querySelector(".answer");
  if (form.ariaBusy || (button?.dataset.ask && !confirm(button.dataset.ask))) return;
  const body = JSON.stringify(Object.fromEntries(new FormData(form, button)));
  form.ariaBusy = "true";
  answer.textContent = "";
  try {
    const headers = { "Content-Type": "application/json", "X-CSRF-Token": localStorage.csrf ?? "" };
    const response = await fetch(form.getAttribute("action"), { method: "POST", headers, body });
    const reply = await response.json();
    // Unlike a cookie, this storage is not shared with the host's other ports.
    if ("csrf" in reply) localStorage.csrf = reply.csrf;
    if ("go" in reply) return reply.go ? location.assign(reply.go) : location.reload();
    answer.classList.toggle("good", response.ok);
    answer.textContent = reply.said ?? reply.reason;
  } catch {
    answer.textContent = "The server does not answer.";
  } finally {
    form.ariaBusy = null;
  }
}

async function page(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function load(url, into) {
  try {
    into.replaceChildren(...(await page(url)).body.childNodes);
  } catch {
    into.textContent = "The server does not answer.";
  }
}

// A review is served without waiting for connectors. This adds what they say of the same text.
async function complete(review) {
  const served = all("[data-part]", review).map((part) => [part, part.outerHTML]);
  const fresh = await page(review.dataset.complete).catch(() => null);
  for (const [part, text] of served) {
    const better = fresh?.getElementById(part.id);
    if (better && better.outerHTML !== text) part.replaceWith(better);
  }
  showTimes();
}

// Replaces only the parts that have changed, and none that somebody is typing in or selecting from.
function keepFresh(main) {
  let known = [...main.children].map((part) => part.outerHTML);
  const isInUse = () => main.querySelector("input:focus, select:focus, textarea:focus") || !getSelection().isCollapsed;
  const refresh = async () => {
    const fresh = (await page(location.href)).querySelector("main");
    const parts = [...fresh.children];
    const texts = parts.map((part) => part.outerHTML);
    if (isInUse()) return;
    main.dataset.refresh = fresh.dataset.refresh ?? "";
    if (texts.join() === known.join()) return;
    const stops = () => all("a, button, summary", main);
    const [focused, opened] = [stops().indexOf(document.activeElement), all("details[open]", main).map((it) => it.id)];
    const old = [...main.children];
    main.replaceChildren(...parts.map((part, index) => old[known.indexOf(texts[index])] ?? part));
    known = texts;
    for (const details of all("details", main)) details.open = opened.includes(details.id);
    // Never onto a button, which may be another one by now.
    if (stops()[focused]?.matches("a, summary")) stops()[focused].focus({ preventScroll: true });
    showTimes();
  };
  const tick = async () => {
    const offline = document.getElementById("offline");
    if (!document.hidden) offline.hidden = await refresh().then(() => true, () => false);
    if (main.dataset.refresh) setTimeout(tick, Number(main.dataset.refresh));
  };
  setTimeout(tick, Number(main.dataset.refresh));
}

function redeemLink() {
  const form = document.getElementById("redeem");
  if (!form || location.pathname !== "/login" || !location.hash) return;
  form.elements.code.value = location.hash.slice(1);
  history.replaceState(null, "", "/login");
  send(form);
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  send(event.target, event.submitter);
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset?.fetch) load(target.dataset.fetch, document.getElementById(target.dataset.into));
  if (target.id === "theme") {
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
  }
});

addEventListener("hashchange", redeemLink);

document.addEventListener("DOMContentLoaded", () => {
  const url = new URL(location.href);
  for (const name of ["token", "done"]) url.searchParams.delete(name);
  history.replaceState(null, "", url);
  redeemLink();
  all("main[data-refresh]").forEach(keepFresh);
  all("[data-complete]").forEach(complete);
  for (const part of all("[data-load]")) load(part.dataset.load, part);
  document.querySelector(".side [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  showTimes();
  setInterval(showTimes, 20000);
});
