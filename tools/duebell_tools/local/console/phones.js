// Keeps the Phones tab up to date in place, so that a draft and the focus outlive each update.

import { ask } from "./ask.js";

const POLL_MS = 1000;
const conversations = document.getElementById("conversations");
const trouble = document.getElementById("trouble");
let lastAsked = 0;
let lastDrawn = 0;
let lastPost = Promise.resolve();

const hasFocus = (element) => element.contains(document.activeElement);
const isInUse = (element) => hasFocus(element) || element.querySelector("[name=body]")?.value;

// Gives `parent` the children of `fresh`, in their order, reusing those with the same id.
function merge(parent, fresh, update) {
  const wanted = [...fresh.children].map((child) => {
    const shown = document.getElementById(child.id);
    if (shown) update(shown, child);
    return shown ?? child;
  });
  for (const child of [...parent.children]) {
    if (!wanted.includes(child) && !isInUse(child)) child.remove();
  }
  let next = parent.firstElementChild;
  for (const child of wanted) {
    // Moving an element would take its focus, so the others move around it.
    if (child === next || hasFocus(child)) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

function updateConversation(shown, fresh) {
  const both = (selector) => [shown, fresh].map((each) => each.querySelector(selector));
  const [select, freshSelect] = both("select");
  if (!hasFocus(select)) select.value = freshSelect.value;
  const [blocked, freshBlocked] = both(".blocked");
  blocked.hidden = freshBlocked.hidden;
  merge(...both("ol"), updateText);
  for (const [form, freshForm] of [both(".ringing"), both(".keypad")]) {
    const isLeft = freshForm.hidden && hasFocus(form);
    form.hidden = freshForm.hidden;
    // A hidden button would drop the focus. A key must not get it, or a second Enter would press it.
    if (isLeft) shown.querySelector("[role=log]").focus();
  }
}

function updateText(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  shown.className = fresh.className;
  shown.querySelector("small").replaceWith(fresh.querySelector("small"));
}

async function refresh() {
  const turn = ++lastAsked;
  const fresh = document.createElement("template");
  try {
    fresh.innerHTML = await ask("phones/conversations");
  } catch (error) {
    if (trouble.textContent !== error.message) trouble.textContent = error.message;
    return;
  }
  if (turn < lastDrawn) return; // a slow answer must not undo a newer one
  lastDrawn = turn;
  trouble.textContent = "";
  const focused = document.activeElement;
  const before = focused.getBoundingClientRect();
  merge(conversations, fresh.content, updateConversation);
  // The field in use stays where it is on the screen, however the order changes.
  if (hasFocus(conversations) && before.bottom > 0 && before.top < innerHeight) {
    scrollBy(0, focused.getBoundingClientRect().top - before.top);
  }
}

// In turn, so that a START cannot overtake the STOP before it.
function post(action, body) {
  const send = () => ask(`phones/${action}`, { method: "POST", body });
  return (lastPost = lastPost.then(send, send));
}

async function submit(form, button) {
  const { action } = form.dataset;
  const body = new URLSearchParams(new FormData(form, button));
  const alert = form.parentElement.querySelector("[role=alert]");
  const field = form.querySelector("input[required]");
  alert.textContent = "";
  if (field) field.value = ""; // at once, so that a second Enter sends nothing
  try {
    const number = await post(action, body);
    await refresh();
    if (action === "add") document.getElementById(`reply${number}`)?.focus();
  } catch (error) {
    alert.textContent = error.message;
    if (field) field.value ||= body.get(field.name);
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(event.target, event.submitter);
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("select")) submit(target.form);
});
while (true) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
