// Makes up a text, and counts its words in order, so many times.
function makeText() {
  return Array.from({ length: 100000 }, () => String.fromCharCode(97 + Math.random() * 25)).join("");
}

function countWords(text) {
  const counts = new Map();
  for (const word of text.split(/[a-e]+/)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return JSON.stringify([...counts].sort((a, b) => (a[0] < b[0] ? -1 : 1)));
}

for (let round = Number(process.argv[2]); round > 0; round--) countWords(makeText());
