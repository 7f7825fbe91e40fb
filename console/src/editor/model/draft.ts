/** The text being edited, with one history for the canvas, the drawer and the YAML view. */

const MOST_STEPS = 200;
/** Changes to the same thing that come closer together than this are undone as one. */
const PAUSE_MS = 1500;

export class Draft {
  private past: string[] = [];
  private future: string[] = [];
  private last = { subject: "", at: 0 };
  private readonly listeners = new Set<() => void>();

  constructor(public text: string) {}

  get canUndo(): boolean {
    return this.past.length > 0;
  }

  get canRedo(): boolean {
    return this.future.length > 0;
  }

  /** What the latest change was to, if it was typed. */
  get subject(): string {
    return this.last.subject;
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  set(text: string, subject = "", at = Date.now()): void {
    if (text === this.text) return;
    const goesOn = subject && subject === this.last.subject && at - this.last.at < PAUSE_MS;
    if (!goesOn) this.past = [...this.past.slice(1 - MOST_STEPS), this.text];
    this.future = [];
    this.last = { subject, at };
    this.show(text);
  }

  undo = () => this.travel(this.past, this.future);

  redo = () => this.travel(this.future, this.past);

  private travel(from: string[], to: string[]): void {
    const text = from.pop();
    if (text === undefined) return;
    to.push(this.text);
    this.last.subject = "";
    this.show(text);
  }

  private show(text: string): void {
    this.text = text;
    this.listeners.forEach((listener) => listener());
  }
}
