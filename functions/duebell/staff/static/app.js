// Every form works without this script. With it, a result appears where the click was, a failure
// keeps what was typed, and an open page shows what colleagues and patients have done.
"use strict";

const HIDDEN_NEWS_EVERY_MS = 300_000;
const SOON_MS = 3000; // An index shows a write by then.
const GIVE_UP_MS = 35_000;
const NO_ANSWER = "duebell did not answer. Nothing that you typed is lost, so try again.";

const main = () => document.querySelector("main");
const pending = new Map(); // This has the request that each form is waiting for.
let newsTimer;
let locked = null; // While nobody is signed in, this keeps what the page had.
let hasTyped = false;
let answeredAt = Date.now();
let clicks = 0; // An answer that was asked for before the last click may be older than the page.

async function load(url, kind, options = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(GIVE_UP_MS), options.signal].filter(Boolean));
  const response = await fetch(url, { ...options, signal, headers: { "X-Duebell": kind } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A colleague may have signed in since, in another tab.
  const isOwn = page.querySelector("main")?.dataset.viewer === main().dataset.viewer;
  const isRefused = response.status === 401 || (response.status === 403 && kind !== "form");
  if (isRefused || (response.ok && !isOwn)) {
    lock();
  } else if (response.ok) {
    answeredAt = Date.now();
    unlock();
  }
  return { page, ok: response.ok };
}

async function submit(form, button) {
  const target = document.getElementById(form.dataset.swap);
  const request = new AbortController();
  const body = new URLSearchParams(new FormData(form, button));
  setPending(form, request);
  if (isSearch(form)) target.replaceChildren("Searching…");
  try {
    const options = { method: "POST", body, signal: request.signal };
    const { page } = await load(form.action, "form", options);
    if (request.signal.aborted) return;
    const result = page.getElementById(form.dataset.swap);
    // A form that has left the page was about a patient who is no longer shown.
    if (!form.isConnected) return;
    if (result) show(result, !isSearch(form));
    else complain(form, page.querySelector("#notice, .outcome")?.textContent ?? NO_ANSWER);
  } catch {
    if (!request.signal.aborted) complain(form, NO_ANSWER);
  } finally {
    if (pending.get(form) === request) setPending(form, null);
  }
}

function setPending(form, request) {
  clicks += 1;
  pending.get(form)?.abort();
  if (request) pending.set(form, request);
  else pending.delete(form);
  form.ariaBusy = String(Boolean(request));
  form.querySelector(".outcome")?.toggleAttribute("hidden", Boolean(request));
  for (const box of form.querySelectorAll("textarea")) box.readOnly = Boolean(request);
}

function show(result, takesFocus) {
  document.getElementById(result.id).replaceWith(result);
  if (takesFocus) result.querySelector(".outcome, textarea")?.focus();
  recount();
  askForNews(SOON_MS);
}

function complain(form, words) {
  if (isSearch(form)) document.getElementById(form.dataset.swap)?.replaceChildren();
  const note = Object.assign(document.createElement("p"), { className: "outcome bad", role: "alert" });
  note.textContent = words;
  form.querySelector(".outcome")?.remove();
  form.append(note);
}

// Somebody else may sit down at this desk. The page comes back only for the same person, who signs
// in again in another tab if this one has a text that they were writing.
function lock() {
  if (locked) return;
  const hasDraft = [...main().querySelectorAll("textarea")].some((box) => box.value.trim());
  const notice = document.getElementById("locked").content.cloneNode(true);
  notice.querySelector("a").target = hasDraft ? "_blank" : "";
  notice.querySelector(".draft").hidden = !hasDraft;
  locked = [...main().childNodes];
  document.querySelector("header").hidden = true;
  main().replaceChildren(notice);
}

function unlock() {
  if (!locked) return;
  document.querySelector("header").hidden = false;
  main().replaceChildren(...locked);
  locked = null;
  askForMoreNews();
}

function askForNews(afterMs) {
  clearTimeout(newsTimer);
  newsTimer = setTimeout(readNews, afterMs);
}

function askForMoreNews() {
  askForNews(document.querySelector("[data-waiting]") ? SOON_MS : 1000 * main().dataset.everyS);
}

async function readNews() {
  if (!locked) askForMoreNews();
  if (document.hidden && Date.now() - answeredAt < HIDDEN_NEWS_EVERY_MS) return;
  const isCurrent = await catchUp().catch(() => false);
  if (!isCurrent && Date.now() - answeredAt > 1000 * main().dataset.idleS) lock();
  document.getElementById("offline")?.toggleAttribute("hidden", isCurrent);
}

async function catchUp() {
  const before = clicks;
  const kind = hasTyped ? "typing" : "background"; // Typing keeps a session alive.
  hasTyped = false;
  const news = await load(main().dataset.news, kind);
  if (!news.ok || locked) return false;
  const latest = news.page.querySelector("main").dataset;
  const hasNewReplies = latest.replies !== main().dataset.replies && document.getElementById("open");
  const isFollowed = hasNewReplies || document.querySelector("#thread, [data-waiting]");
  const own = isFollowed ? await load(location.href, "background") : news;
  if (!own.ok) return false;
  if (clicks !== before || locked) return true;
  if ([news, own].map(({ page }) => refresh(page)).every(Boolean)) {
    Object.assign(main().dataset, { news: latest.news, replies: latest.replies });
  }
  // A new reply is offered and not inserted, or a button could move from under a click.
  const open = [...own.page.querySelectorAll("#open article")];
  if (open.some((card) => !document.getElementById(card.id))) document.getElementById("more").hidden = false;
  return true;
}

// Returns whether the page now has all that it should of this one.
function refresh(page) {
  let isWhole = true;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    for (const old of document.querySelectorAll(`[data-live="${fresh.dataset.live}"]`)) {
      if (wordsOf(old) === wordsOf(fresh)) continue;
      if (old.querySelector("[aria-busy=true]")) isWhole = false;
      else replaceKeepingFocus(old, fresh.cloneNode(true));
    }
  }
  recount();
  return isWhole;
}

function replaceKeepingFocus(old, fresh) {
  const hadFocus = old.contains(document.activeElement);
  old.replaceWith(fresh);
  if (!hadFocus) return;
  fresh.tabIndex = -1;
  fresh.focus({ preventScroll: true });
}

// The note about a click does not count, so that it stays until something really changes.
function wordsOf(element) {
  const copy = element.cloneNode(true);
  for (const note of copy.querySelectorAll(".outcome")) note.remove();
  const seen = [...copy.querySelectorAll("[name=seen]")].map((field) => field.value);
  return `${copy.hidden} ${seen} ${copy.textContent.replace(/\s+/g, "")}`;
}

function recount() {
  for (const figure of main().querySelectorAll("[data-count]")) {
    const lines = [...main().querySelectorAll(`[data-state=${figure.dataset.count}]`)];
    figure.textContent = new Set(lines.map((line) => line.dataset.live)).size;
  }
  for (const figure of main().querySelectorAll("[data-copy]")) {
    figure.textContent = parseInt(document.getElementById(figure.dataset.copy).textContent);
  }
}

function isSearch(form) {
  return form.role === "search";
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.swap) return;
  event.preventDefault();
  if (pending.has(form) && !isSearch(form)) return;
  if (!form.dataset.confirm || confirm(form.dataset.confirm)) submit(form, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  const { form, files, dataset } = target;
  hasTyped = true;
  if (files) target.setCustomValidity(files[0]?.size > dataset.maxBytes ? dataset.tooLarge : "");
  // A preview must never stand under other choices, nor the last patient's answer under another name.
  if (form?.dataset.changes) document.getElementById(form.dataset.changes)?.remove();
  if (!form || !isSearch(form)) return;
  setPending(form, null);
  document.getElementById(form.dataset.swap).replaceChildren();
});

document.addEventListener("visibilitychange", () => document.hidden || askForNews(0));
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
document.addEventListener("DOMContentLoaded", askForMoreNews);
