// Marking the words of a search in the rows that it found. The rows' own elements stay as they are.

const PHRASE_OR_WORD = /["“„]([^"“”]+)["”“]|(\S+)/g; // as the server reads a query

export function markWords(holder, query) {
  if (!CSS.highlights) return;
  const words = [...query.matchAll(PHRASE_OR_WORD)].map(([, phrase, word]) => phrase ?? word);
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("|"), "gi");
  const texts = words.length ? [...holder.querySelectorAll(".text, td")].map((cell) => cell.firstChild) : [];
  const marks = new Highlight();
  for (const range of texts.filter(Boolean).flatMap((text) => rangesIn(text, pattern))) marks.add(range);
  CSS.highlights.set("found", marks);
}

function rangesIn(text, pattern) {
  return [...text.data.matchAll(pattern)].map(({ 0: word, index }) => {
    return new StaticRange({ startContainer: text, startOffset: index, endContainer: text, endOffset: index + word.length });
  });
}
