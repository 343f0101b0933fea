// One kind of request, with its progress and its error. Starting it again replaces the run before.

export class Task {
  #controller;

  /** `progress` holds a status and a button that cancels; `problem` shows errors; `target` is marked busy. */
  constructor(progress, problem, target) {
    Object.assign(this, { status: progress.querySelector("[role=status]"), problem, target });
    progress.querySelector("button").addEventListener("click", () => this.cancel());
  }

  /** `work` is given the run's `signal`, and `say`, which changes the status. */
  async run(doing, work) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    const say = (text) => signal.aborted || this.#show(text);
    this.problem.textContent = "";
    say(doing);
    try {
      await work({ signal, say });
    } catch (error) {
      if (!signal.aborted) this.fail(error.message);
    }
    say("");
  }

  cancel() {
    this.#controller?.abort();
    this.#show("");
  }

  fail(message) {
    this.problem.textContent = message;
    this.problem.scrollIntoView({ block: "nearest" });
  }

  #show(text) {
    this.status.textContent = text;
    this.target.ariaBusy = Boolean(text);
  }
}
