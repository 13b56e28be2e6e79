// The direction of users' text. The browser's `dir="auto"` goes by the first letter alone, which is wrong
// for an Arabic sentence that begins with a Latin name.

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** "rtl" or "ltr", by most of the words. In a tie the first word decides; without letters, it is null. */
export function direction(text) {
  const initials = text.split(/\s+/).flatMap((word) => word.match(/\p{L}/u) ?? []);
  const votes = initials.map((letter) => (RIGHT_TO_LEFT.test(letter) ? 1 : -1));
  if (!votes.length) return null;
  return (votes.reduce((sum, vote) => sum + vote) || votes[0]) > 0 ? "rtl" : "ltr";
}
