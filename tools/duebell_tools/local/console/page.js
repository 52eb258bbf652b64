// Does for custom widgets what the CloudWatch console does: calls them, and binds their actions.

import { ask } from "./ask.js";

const POLL_MS = 5000;
const HOLD_MS = 20000; // after a click, so that its answer can be read
const dark = matchMedia("(prefers-color-scheme: dark)");

class Widget {
  #calls = 0;
  #heldUntil = 0;

  constructor(element) {
    this.element = element;
    this.properties = JSON.parse(element.dataset.widget);
    element.tabIndex = -1; // takes the focus when no control is left
    element.addEventListener("pointerdown", ({ target }) => {
      if (!target.matches("input")) this.#hold();
    });
    // CloudWatch may pass on both halves of a double click, so this page does too.
    element.addEventListener("click", ({ target }) => this.#press(target.closest(".btn")));
    element.addEventListener("keydown", (event) => {
      const { key, target } = event;
      const isButton = target.matches(".btn");
      if (!(key === "Enter" && (isButton || target.form)) && !(key === " " && isButton)) return;
      event.preventDefault();
      if (!event.repeat) this.#press(isButton ? target : this.#searchButton(target.form));
    });
  }

  async refresh() {
    const { endpoint, params, updateOn } = this.properties;
    if (this.#calls && !updateOn.refresh) return;
    if (!this.#inUse()) await this.#call(endpoint, params, () => !this.#inUse());
  }

  #hold() {
    this.#heldUntil = Date.now() + HOLD_MS;
  }

  #inUse() {
    return Date.now() < this.#heldUntil || this.element.querySelector("select:focus");
  }

  // Enter in a field never acts: a widget's own function cannot write.
  #searchButton(form) {
    const action = `cwdb-action[endpoint="${this.properties.endpoint}"]:not([confirmation])`;
    return form.querySelector(`.btn:has(+ ${action})`);
  }

  #press(button) {
    const action = button?.nextElementSibling;
    if (action?.localName !== "cwdb-action") return;
    const question = action.getAttribute("confirmation");
    if (question && !confirm(question)) return;
    this.#hold();
    this.#call(action.getAttribute("endpoint"), JSON.parse(action.textContent));
  }

  #controls() {
    return [...this.element.querySelectorAll("input, select, .btn")];
  }

  // The focus stays on its control. If that is gone, it goes to what took its row's place.
  #draw(html) {
    const old = this.element.contains(document.activeElement) && document.activeElement;
    const row = old && (old.closest("li, tr") ?? old);
    const place = old ? this.#controls().findIndex((each) => row.contains(each)) : -1;
    const wanted = old && identity(old);
    const typed = old?.value; // perhaps since the call was made
    const selection = old?.selectionStart != null && [old.selectionStart, old.selectionEnd];
    this.element.innerHTML = html;
    for (const button of this.element.querySelectorAll(".btn")) {
      Object.assign(button, { role: "button", tabIndex: 0 });
    }
    if (!old) return;
    const controls = this.#controls();
    const same = controls.find((each) => identity(each) === wanted);
    const nearest = place < 0 ? null : (controls[place] ?? controls.at(-1));
    (same ?? nearest ?? this.element).focus({ preventScroll: true });
    if (!(selection && same)) return;
    same.value = typed;
    same.setSelectionRange(...selection);
  }

  async #call(endpoint, params, stillWanted = () => true) {
    const call = ++this.#calls;
    const fields = [...this.element.querySelectorAll("form")].flatMap((f) => [...new FormData(f)]);
    const widgetContext = {
      theme: dark.matches ? "dark" : "light",
      params: this.properties.params,
      forms: { all: Object.fromEntries(fields) },
    };
    const body = JSON.stringify({ ...params, widgetContext });
    try {
      const html = await ask(`invoke/${endpoint.split(":").at(-1)}`, { method: "POST", body });
      if (call !== this.#calls || !stillWanted()) return; // a slow answer must not undo a click
      this.#draw(html);
    } catch (error) {
      if (call === this.#calls) this.element.textContent = error.message;
    }
  }
}

// Many rows have a button of the same name, so its action tells it apart.
function identity(control) {
  return control.name || control.textContent + control.nextElementSibling?.textContent;
}

async function drawGraphs() {
  const places = document.querySelectorAll("[data-graph]");
  if (!places.length) return;
  try {
    JSON.parse(await ask("graphs")).forEach((html, n) => (places[n].innerHTML = html));
  } catch (error) {
    places.forEach((place) => (place.textContent = error.message));
  }
}

const widgets = [...document.querySelectorAll("[data-widget]")].map((each) => new Widget(each));
const refresh = () => Promise.all([...widgets.map((widget) => widget.refresh()), drawGraphs()]);

dark.addEventListener("change", () => {
  document.querySelectorAll(".duebell").forEach((w) => w.classList.toggle("dark", dark.matches));
});
await refresh();
while (true) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await refresh();
}
