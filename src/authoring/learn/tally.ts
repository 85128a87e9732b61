const MAX_KEYS = 1000;

/** What fewer runs than this show may be a few attacks, so it must not decide what runs unasked. */
export const MIN_RUNS = 5;

/** Counts by key, in bounded memory: once it is full, new keys are passed over. */
export class Tally {
  readonly #counts = new Map<string, number>();
  isFull = false;

  add(key: string, count = 1): void {
    const before = this.#counts.get(key);
    if (before === undefined && this.#counts.size >= MAX_KEYS) this.isFull = true;
    else this.#counts.set(key, (before ?? 0) + count);
  }

  get size(): number {
    return this.#counts.size;
  }

  /** The commonest first. */
  ranked(): [key: string, count: number][] {
    return [...this.#counts].sort((a, b) => b[1] - a[1]);
  }
}

/** The least round figure that is no smaller: 1, 2 or 5 with noughts after it. */
export function roundedUp(amount: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(amount)));
  return ([1, 2, 5].find((digit) => digit * power >= amount) ?? 10) * power;
}

/** The largest figure of each of the few runs or days that had the largest. */
export class Peaks {
  readonly #peaks = new Map<string, number>();

  add(run: string, figure: number): void {
    this.#peaks.set(run, Math.max(figure, this.#peaks.get(run) ?? 0));
    if (this.#peaks.size <= MIN_RUNS) return;
    const { common } = this;
    for (const [key, peak] of this.#peaks) if (peak === common && this.#peaks.size > MIN_RUNS) this.#peaks.delete(key);
  }

  get areFew(): boolean {
    return this.#peaks.size < MIN_RUNS;
  }

  /** The most that `MIN_RUNS` of them reached, or that all did if they are few. */
  get common(): number {
    return Math.min(...this.#peaks.values());
  }

  get largest(): number {
    return Math.max(...this.#peaks.values());
  }
}

/** How figures are spread, to the nearest round figure above. */
export class Spread {
  readonly #counts = new Map<number, number>();
  count = 0;
  readonly peaks = new Peaks();

  add(run: string, figure: number): void {
    const round = roundedUp(figure);
    this.#counts.set(round, (this.#counts.get(round) ?? 0) + 1);
    this.count++;
    this.peaks.add(run, figure);
  }

  /** The least round figure that this share of the figures does not pass. */
  covering(share: number): number {
    let covered = 0;
    for (const [round, count] of [...this.#counts].sort(([a], [b]) => a - b)) {
      covered += count;
      if (covered >= share * this.count) return round;
    }
    return 1;
  }
}
