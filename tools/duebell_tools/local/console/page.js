// Does for custom widgets what the CloudWatch console does: calls them, and binds their actions.

const POLL_MS = 5000;
const HOLD_MS = 20000; // after a click, so that a preview or a notice can be read
const dark = matchMedia("(prefers-color-scheme: dark)");

class Widget {
  #calls = 0;
  #heldUntil = 0;

  constructor(element) {
    this.element = element;
    this.properties = JSON.parse(element.dataset.widget);
    element.addEventListener("pointerdown", () => this.#hold());
    element.addEventListener("click", (event) => this.#press(event.target.closest(".btn")));
    element.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      const search = event.target.form?.querySelector(".btn:has(+ cwdb-action:not([confirmation]))");
      this.#press(event.target.closest(".btn") ?? search);
    });
  }

  async refresh() {
    const { endpoint, params } = this.properties;
    if (!this.#inUse()) await this.#call(endpoint, params, () => !this.#inUse());
  }

  #hold() {
    this.#heldUntil = Date.now() + HOLD_MS;
  }

  #inUse() {
    return Date.now() < this.#heldUntil || this.element.querySelector("input:focus, select:focus");
  }

  #press(button) {
    const action = button?.nextElementSibling;
    if (action?.localName !== "cwdb-action") return;
    const question = action.getAttribute("confirmation");
    if (question && !confirm(question)) return;
    this.#hold();
    this.#call(action.getAttribute("endpoint"), JSON.parse(action.textContent));
  }

  #focusLike(old) {
    const controls = [...this.element.querySelectorAll("input, select, .btn")];
    const label = (control) => control.name || control.textContent;
    const control = controls.find((each) => label(each) === label(old)) ?? controls.at(-1);
    control?.focus({ preventScroll: true });
    if (old.selectionStart != null) control?.setSelectionRange?.(old.selectionStart, old.selectionEnd);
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
      const focused = this.element.contains(document.activeElement) && document.activeElement;
      this.element.innerHTML = html;
      for (const button of this.element.querySelectorAll(".btn")) {
        Object.assign(button, { role: "button", tabIndex: 0 });
      }
      if (focused) this.#focusLike(focused);
    } catch (error) {
      if (call === this.#calls) this.element.textContent = error.message;
    }
  }
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The local cloud does not answer. Is `duebell local` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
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
while (document.querySelector("[data-polls]")) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  if (!document.hidden) await refresh();
}
