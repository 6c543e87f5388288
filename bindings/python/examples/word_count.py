"""Counts words, with a span for each stage.

ergon run -o words -- python3 word_count.py
python3 summarise.py words
"""

import asyncio
from collections import Counter
from collections.abc import Iterator

import ergon

TEXT = "the quick brown fox jumps over the lazy dog\n" * 10_000


@ergon.span
async def fetch(delay_s: float) -> str:
    await asyncio.sleep(delay_s)
    return TEXT


async def fetch_all() -> list[str]:
    return list(await asyncio.gather(*(fetch(0.01 * page) for page in range(3))))


@ergon.span("split")
def words_of(pages: list[str]) -> Iterator[list[str]]:
    for page in pages:
        yield page.split()


def main() -> None:
    counts: Counter[str] = Counter()
    for words in words_of(asyncio.run(fetch_all())):
        with ergon.span("count"):
            counts.update(words)
    print(counts.most_common(1))


if __name__ == "__main__":
    main()
