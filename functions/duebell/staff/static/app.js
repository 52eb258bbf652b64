// Every form works without this script. With it, a result appears where the click was, a failure
// keeps what was typed, and an open page shows what colleagues and patients have done.
"use strict";

const NEWS_EVERY_MS = 30_000;
const HIDDEN_NEWS_EVERY_MS = 300_000;
const SOON_MS = 3000; // An index shows a write by then.
const GIVE_UP_MS = 35_000;
const NO_ANSWER = "duebell did not answer. Nothing that you typed is lost, so try again.";

const main = () => document.querySelector("main");
const pending = new Map(); // This has the request that each form is waiting for.
let newsTimer;
let isLocked = false;
let answeredAt = Date.now();
let clicks = 0; // An answer that was asked for before the last click may be older than the page.

async function load(url, kind, options = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(GIVE_UP_MS), options.signal].filter(Boolean));
  const response = await fetch(url, { ...options, signal, headers: { "X-Duebell": kind } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A colleague may have signed in since, in another tab.
  const isAnothers = response.ok && page.querySelector("main")?.dataset.viewer !== main().dataset.viewer;
  if (response.status === 401 || (response.status === 403 && kind === "background") || isAnothers) lock();
  if (response.ok) answeredAt = Date.now();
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
    const { page, ok } = await load(form.action, "form", options);
    if (request.signal.aborted) return;
    const result = page.getElementById(form.dataset.swap);
    if (isLocked && ok) location.reload();
    else if (result && !isLocked) show(result, !isSearch(form));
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

// Somebody else may sit down at this desk. Only a text that was being written stays.
function lock() {
  if (isLocked) return;
  isLocked = true;
  const drafts = [...main().querySelectorAll("textarea")].filter((box) => box.value.trim());
  const notice = document.getElementById("locked").content.cloneNode(true);
  if (drafts.length) notice.querySelector("a").target = "_blank";
  document.querySelector("header").remove();
  main().replaceChildren(notice, ...drafts.map((box) => box.form));
}

function askForNews(afterMs) {
  clearTimeout(newsTimer);
  newsTimer = setTimeout(readNews, afterMs);
}

async function readNews() {
  if (isLocked) return;
  askForNews(NEWS_EVERY_MS);
  if (document.hidden && Date.now() - answeredAt < HIDDEN_NEWS_EVERY_MS) return;
  const isCurrent = await catchUp().catch(() => false);
  if (!isCurrent && Date.now() - answeredAt > 1000 * main().dataset.idleS) lock();
  document.getElementById("offline")?.toggleAttribute("hidden", isCurrent);
}

async function catchUp() {
  const before = clicks;
  const news = await load(main().dataset.news, "background");
  if (!news.ok) return false;
  const latest = news.page.querySelector("main").dataset;
  const hasNewReplies = latest.replies !== main().dataset.replies && document.getElementById("open");
  const isFollowed = hasNewReplies || document.getElementById("thread");
  const own = isFollowed ? await load(location.href, "background") : news;
  if (!own.ok) return false;
  if (clicks !== before || isLocked) return true;
  if ([news, own].map(({ page }) => refresh(page)).every(Boolean)) Object.assign(main().dataset, latest);
  // A new reply is offered and not inserted, or a button could move from under a click.
  const open = [...own.page.querySelectorAll("#open article")];
  if (open.some((card) => !document.getElementById(card.id))) document.getElementById("more").hidden = false;
  return true;
}

// Returns whether the page now has all that it should of this one.
function refresh(page) {
  let isWhole = true;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (!old || wordsOf(old) === wordsOf(fresh)) continue;
    if (old.querySelector("[aria-busy=true]")) isWhole = false;
    else replaceKeepingFocus(old, fresh.cloneNode(true));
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
    figure.textContent = main().querySelectorAll(`[data-state=${figure.dataset.count}]`).length;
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

// The last patient's answer must never stand under another's name.
document.addEventListener("input", ({ target: { form } }) => {
  if (!form || !isSearch(form)) return;
  setPending(form, null);
  document.getElementById(form.dataset.swap).replaceChildren();
});

document.addEventListener("visibilitychange", () => document.hidden || askForNews(0));
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
askForNews(NEWS_EVERY_MS);
