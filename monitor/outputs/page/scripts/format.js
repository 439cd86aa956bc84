// Numbers and times as text.

const ABSENT = "–";
const spelled = (value, options) => (value == null ? ABSENT : value.toLocaleString("en-US", options));
const count = (value) => spelled(value, { maximumFractionDigits: 2 });
const rough = (value) => spelled(value, { maximumFractionDigits: value < 100 ? 1 : 0 });
const decimal = (value) => spelled(value, { minimumFractionDigits: 3, maximumFractionDigits: 3 });
const brief = (value) => String(Number(value.toPrecision(6)));
const thresholdText = (threshold) => (threshold === "served" ? "As served" : String(threshold ?? "Flag nothing"));
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const sentence = (text) => `${capital(text)}.`;
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// A reason for an absent number is "cause" or "cause; remedy".
const causeOf = (reason) => reason.split("; ")[0];
const remedyOf = (reason) => reason.split("; ")[1];

// Rounding never turns "nearly all" into all, nor "a few" into none.
function percent(share) {
  if (share == null) return ABSENT;
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.01) return `${spelled(share * 100, { maximumSignificantDigits: 2 })}%`;
  return `${(share * 100).toFixed(1)}%`;
}

function change(difference) {
  if (difference == null) return ABSENT;
  const size = Math.abs(difference * 100).toFixed(1);
  return `${Number(size) ? (difference < 0 ? "−" : "+") : ""}${size} pts`;
}

const interval = (bounds) => bounds && `${percent(bounds.lower)} to ${percent(bounds.upper)}`;

// An estimate with wide bounds is given as a range alone.
const isWide = ({ bounds }) => bounds.upper - bounds.lower > 0.2;
const wholePercent = (share) => `${Math.round(share * 100)}%`;
const earlyValue = (early, key) => (isWide(early)
  ? `${wholePercent(early.bounds.lower)} to ${wholePercent(early.bounds.upper)}`
  : `≈ ${percent(early[key])}`);

function duration(seconds) {
  const units = [[86400, "day"], [3600, "hour"], [60, "minute"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size || seconds === size) ?? [1, "second"];
  return several(Math.round(seconds / size), unit);
}

const clocks = new Map();

// In the monitor's time zone, by which its days are cut.
function calendar(time) {
  const timeZone = state.data?.settings.timezone ?? "UTC";
  if (!clocks.has(timeZone)) {
    const digits = ["month", "day", "hour", "minute", "second"].map((part) => [part, "2-digit"]);
    const options = { timeZone, year: "numeric", hourCycle: "h23", timeZoneName: "short" };
    clocks.set(timeZone, new Intl.DateTimeFormat("en-US", { ...options, ...Object.fromEntries(digits) }));
  }
  const parts = clocks.get(timeZone).formatToParts(new Date(time));
  const at = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return {
    day: `${at.year}-${at.month}-${at.day}`,
    clock: `${at.hour}:${at.minute}:${at.second}`,
    zone: at.timeZoneName,
  };
}

// In a file without times, a row number stands in a time's place.
function moment(when) {
  if (typeof when === "number") return `row ${count(when)}`;
  const { day, clock, zone } = calendar(when);
  return `${day} ${clock} ${zone}`;
}
