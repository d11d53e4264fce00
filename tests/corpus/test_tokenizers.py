import random
import textwrap
import unicodedata
from collections import Counter

import pytest

from w2vjax.config import CorpusConfig
from w2vjax.corpus import blocks, text_format, tokenize, writer
from w2vjax.corpus.tokenizers import SENTENCE_END, TOKENIZERS, normalize_key
from w2vjax.errors import UserError

PROSE = [
    "The ferry left the harbor an hour before dawn with forty sheep and one sleepy vet on board.",
    "Nobody on the island had been told to expect them, and so the pier was empty when they came.",
    "By noon the animals had found the vicar's garden, where they stayed until the end of autumn.",
    "He preached on patience for nine Sundays running, which the parish thought was quite enough.",
]
PROSE_TOKENS = [line.lower().replace(",", "").removesuffix(".") for line in PROSE]


def tokenize_to_lines(text, **options):
    return [" ".join(sentence) for sentence in tokenize(text, CorpusConfig(**options))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One fish. Two fish! Red? Blue", ["one fish", "two fish", "red", "blue"]),
        ("“Stop.” (He did.) Good", ["stop", "he did", "good"]),
        ("Mr. J. Smith of the U.S. Navy came.", ["mr j smith of the u.s. navy came"]),
        ("It's John’s. It isn't. Yes", ["it's john's", "it isn't", "yes"]),
        ("Pi is 3.14, not 1,000. So", ["pi is 3.14 not 1,000", "so"]),
        ("well-known—'quoted' _stressed_ new_york", ["well known quoted stressed new_york"]),
        ("co\u00adoperate", ["cooperate"]),
        ("already split . like this .", ["already split", "like this"]),
        ("Привет, МИР! ΟΔΟΣ οδός", ["привет мир", "οδος οδός"]),
        ("नमस्ते दुनिया। हिन्दी", ["नमस्ते दुनिया", "हिन्दी"]),
        ("مَرْحَبًا بالعالم؟ می\u200cخواهم", ["مَرْحَبًا بالعالم", "می\u200cخواهم"]),
        ("half \ud83d an\0emoji", ["half an emoji"]),
        ("Fun.<br /><br />It&#39;s R&amp;B<p>ok</p>", ["fun", "it's r b", "ok"]),
        ("<LI>A <b>bold</b>er <em>move</em></li>end", ["a bolder move", "end"]),
        ("\x1b[1;32mThe end\x1b[0m", ["the end"]),
        ("null NA <unk> </s> a<b", ["null na <unk> </s> a b"]),
        ("So good😂😂 #win", ["so good 😂 😂 win"]),
        ("I ❤\ufe0f it, I ❤ it", ["i ❤ it i ❤ it"]),
        ("👍🏽👩\u200d🚒🇫🇷🇩🇪", ["👍🏽 👩\u200d🚒 🇫🇷 🇩🇪"]),
        ("1\ufe0f\u20e3 #\ufe0f\u20e3", ["1\u20e3 #\u20e3"]),
        ("Acme™ © * café‼ No", ["acme café", "no"]),
        ("İzmir izmir İZMİR I\u0307zmir", ["izmir izmir izmir izmir"]),
        ("A 16 oz. pack, 2lb. bag. A loft. Yes", ["a 16 oz pack 2lb bag", "a loft", "yes"]),
        (" ... \n", []),
        ("", []),
    ],
)
def test_text_tokenizer_splits_words_and_sentences(text, expected):
    assert tokenize_to_lines(text) == expected


def test_whitespace_tokenizer_keeps_case_and_punctuation():
    assert tokenize_to_lines("The U.S. ,\nend. Go", tokenizer="whitespace") == [
        "The U.S. ,",
        "end. Go",
    ]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("separator", ["\t", "    ", "\u00a0", "\u3000", "\u2009", " \f "])
def test_tokenizers_split_at_any_whitespace(separator, tokenizer):
    config = CorpusConfig(tokenizer=tokenizer)
    assert tokenize(f"{separator}red{separator}fox{separator}", config) == [["red", "fox"]]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_tokenizers_compose_accents(tokenizer):
    text = unicodedata.normalize("NFC", "café tiếng йод ἄλφα 한국어")
    assert tokenize_to_lines(unicodedata.normalize("NFD", text), tokenizer=tokenizer) == [text]


def test_missing_value_markers_in_text_are_words(prepare_corpus, write_file):
    words = ["null", "nan", "NA", "<unk>", "</s>", "None", '"']
    corpus = prepare_corpus(write_file("a.txt", "\n".join(words)), tokenizer="whitespace")
    assert corpus.words() == sorted(words)
    assert prepare_corpus(write_file("a.csv", "text\nnull\nnan\nNA\n")).words() == [
        "na",
        "nan",
        "null",
    ]


@pytest.mark.parametrize("width", [40, 72, 100])
@pytest.mark.parametrize("line_end", ["\n", " \r\n"])
def test_lines_auto_joins_wrapped_prose(
    prepare_corpus, decode_sentences, write_file, width, line_end
):
    book = "Chapter One\n\n" + "\n\n".join([textwrap.fill(" ".join(PROSE), width)] * 3)
    corpus = prepare_corpus(write_file("book.txt", book.replace("\n", line_end)))
    assert decode_sentences(corpus) == ["chapter one", *PROSE_TOKENS * 3]
    assert "--lines wrapped" in corpus.format_summary()


@pytest.mark.parametrize(
    "lines",
    [
        PROSE,
        PROSE_TOKENS,
        ["Sheep seize garden", "Vet denies it all, and blames the fog and the tide", "Why?"] * 5,
        [" ".join(PROSE_TOKENS) + ". And so on"] * 3,
    ],
    ids=["sentences", "unpunctuated", "headlines", "documents"],
)
def test_lines_auto_keeps_separate_lines(prepare_corpus, decode_sentences, write_file, lines):
    corpus = prepare_corpus(write_file("lines.txt", "\n".join(lines)))
    assert decode_sentences(corpus) == [
        sentence for line in lines for sentence in tokenize_to_lines(line)
    ]
    assert "--lines separate" in corpus.format_summary()


def test_lines_auto_decides_for_each_file(prepare_corpus, write_file):
    book = write_file("book.txt", textwrap.fill(" ".join(PROSE), 60))
    corpus = prepare_corpus([book, write_file("lines.txt", "\n".join(PROSE_TOKENS))])
    assert corpus.num_sentences == 8
    assert "--lines wrapped for 1, --lines separate for 1" in corpus.format_summary()


def test_lines_option_overrides_detection():
    assert tokenize_to_lines("a b\nc d\n \ne", lines="wrapped") == ["a b c d", "e"]
    assert tokenize_to_lines("a b\nc d\n\ne", lines="wrapped", tokenizer="whitespace") == [
        "a b c d",
        "e",
    ]
    book = textwrap.fill(PROSE[0], 40)
    assert (len(tokenize_to_lines(book)), len(tokenize_to_lines(book, lines="separate"))) == (1, 3)


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize(
    "text", ["今天天气很好，我们去公园散步。", "私は毎朝コーヒーを飲みながら新聞を読みます。"]
)
def test_unsegmented_text_is_rejected(prepare_corpus, write_file, text, tokenizer):
    with pytest.raises(UserError, match=r"cjk\.txt.*segmenting.*--tokenizer whitespace"):
        prepare_corpus(write_file("cjk.txt", text), tokenizer=tokenizer)
    with pytest.raises(UserError, match="segmenting"):
        prepare_corpus([text, text], tokenizer=tokenizer)


def test_unsegmented_katakana_is_rejected(prepare_corpus, write_file):
    with pytest.raises(UserError, match="segmenting"):
        prepare_corpus(write_file("joined.txt", "スマートフォンのアプリをダウンロードする。\n"))
    spaced = write_file("spaced.txt", "スマートフォン の アプリ を ダウンロード する\n")
    assert prepare_corpus(spaced, tokenizer="whitespace").num_tokens == 6


@pytest.mark.parametrize(("abbreviation", "lines"), [("u.s.", 8), ("corp.", 100)])
def test_lines_auto_keeps_headlines_with_one_period(
    prepare_corpus, write_file, abbreviation, lines
):
    text = "farmers welcome rain after long dry summer\n" * lines
    assert (
        "--lines separate"
        in prepare_corpus(
            write_file("news.txt", f"{abbreviation} markets fall\n{text}")
        ).format_summary()
    )


def test_segmented_or_quoted_chinese_is_accepted():
    assert tokenize_to_lines("今天 天气 很 好 。 我们 散步") == ["今天 天气 很 好", "我们 散步"]
    assert tokenize_to_lines(PROSE[0] + " 今天天气很好啊") == [PROSE_TOKENS[0], "今天天气很好啊"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("late.txt", "word " * 14_000 + "今天天气很好我们去公园散步。" * 1000),
        ("late.txt", "word " * 14_000 + "スマートフォンのアプリをダウンロードする。" * 1000),
        ("short.csv", "text\n" + "the weather is really very pleasant\n今天天气真的很好\n" * 10),
    ],
    ids=["chinese", "japanese", "table"],
)
def test_partly_unsegmented_corpus_requires_override(prepare_corpus, write_file, name, content):
    path = write_file(name, content)
    with pytest.raises(UserError, match=r"% of the corpus.*segmenting.*--tokenizer whitespace"):
        prepare_corpus(path)
    words = prepare_corpus(path, tokenizer="whitespace").words()
    assert content.split()[-1] in words


def test_unsegmented_token_lists_require_override(prepare_corpus):
    rows = [("今天天气真的很好", 1)] * 10
    with pytest.raises(UserError, match=r"segmenting.*--lists tokens"):
        prepare_corpus(rows)
    assert prepare_corpus(rows, lists="tokens").words() == ["1", "今天天气真的很好"]


def test_corpus_may_quote_unsegmented_sentences(read_sentences):
    quote = "今天天气很好我们去公园散步"
    assert read_sentences([*PROSE, quote] * 6) == [*PROSE_TOKENS, quote] * 6
    assert read_sentences([PROSE[0], quote]) == [PROSE_TOKENS[0], quote]


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize("lines", ["wrapped", "separate"])
def test_blocks_and_threads_match_single_pass(
    prepare_corpus, decode_sentences, write_file, monkeypatch, tokenizer, lines
):
    fragments = ["a", "Bc", "e", "\u0301", "Σ", "Mr", "7", "'", '"', ".", ".", "!", ",", "।", "😀"]
    fragments += [" ", " ", " ", "\n", "\n", "\t", "\u00a0", "\u2028"]
    texts = [
        "".join(random.Random(size).choices(fragments, k=size)) for size in (3000, 0, 1, 40, 900)
    ]
    paths = [write_file(f"{number}.txt", text) for number, text in enumerate(texts)]

    expected, bounds = [], [0]
    for text in texts:
        symbols = TOKENIZERS[tokenizer](
            (text_format.unwrap_lines(text) if lines == "wrapped" else text) + "\n"
        )
        marked = " ".join("\n" if symbol == SENTENCE_END else symbol for symbol in symbols)
        expected += [line.strip() for line in marked.split("\n") if line.strip()]
        bounds.append(len(" ".join(expected).split()))

    fingerprints = set()
    monkeypatch.setattr(text_format, "SAMPLE_CHARACTERS", 5)
    for size, threads, shard in [(1 << 22, 1, 1 << 28), (8, 3, 100), (200, 8, 7)]:
        monkeypatch.setattr(blocks, "BLOCK_SIZE", size)
        monkeypatch.setattr(writer, "CPU_COUNT", threads)
        monkeypatch.setattr(writer, "SHARD_TOKENS", shard)
        for source in (paths, texts):
            corpus = prepare_corpus(source, tokenizer=tokenizer, lines=lines)
            assert decode_sentences(corpus) == expected
            assert corpus.num_sentences == len(expected)
            assert corpus.document_bounds.tolist() == bounds
            counts = dict(zip(corpus.words(), corpus.counts, strict=True))
            assert counts == Counter(" ".join(expected).split())
            fingerprints.add(corpus.fingerprint)
    assert len(fingerprints) == 1


@pytest.mark.parametrize("unit", ["12 oz.", "8 fl. oz.", "16oz.", "3 ct. Big"])
@pytest.mark.parametrize("template", ["{} roasted coffee beans {} bag", "{} roasted beans bag {}"])
def test_lines_auto_keeps_product_titles(prepare_corpus, write_file, unit, template):
    titles = [template.format(f"brand{i}", unit if i % 5 == 4 else "large") for i in range(40)]
    corpus = prepare_corpus(write_file("titles.txt", "\n".join(titles)))
    assert corpus.line_modes == {"separate": 1}


@pytest.mark.parametrize(
    ("key", "rules", "expected"),
    [
        ("Paris", None, "paris"),
        ("U.S.", {"tokenizer": "text"}, "u.s."),
        ("Don’t", None, "don't"),
        ("\u0959त्म", None, "\u0916\u093cत्म"),
        ("İzmir", None, "izmir"),
        ("İzmir", {"tokenizer": "text", "lines": "auto"}, "i\u0307zmir"),
        ("Cafe\u0301", {"tokenizer": "whitespace"}, "Café"),
        *((key, None, key) for key in ["New York", "C++", "Paris,", "\n", ""]),
    ],
)
def test_normalize_key_changes_only_single_tokens(key, rules, expected):
    assert normalize_key(key, rules) == expected


def test_lines_auto_joins_paragraph_that_ends_in_short_word():
    text = textwrap.fill(PROSE[0].replace("on board", "on it"), 40)
    assert tokenize_to_lines(text) == [PROSE_TOKENS[0].replace("on board", "on it")]


@pytest.mark.parametrize(
    ("ending", "step"), [("large pack by Foo Corp.", 8), ("large pack!", 10), ("16 oz. pack", 5)]
)
@pytest.mark.parametrize("offset", [0, 1])
def test_lines_auto_keeps_titles_with_punctuation(prepare_corpus, write_file, ending, step, offset):
    endings = ["large pack" if (i + offset) % step else ending for i in range(40)]
    titles = [f"acme organic green tea blend number {i} {x}\n" for i, x in enumerate(endings)]
    assert prepare_corpus(write_file("titles.txt", "".join(titles))).num_sentences == 40


@pytest.mark.parametrize("change_case", [str, str.lower, str.upper])
@pytest.mark.parametrize("width", range(35, 80, 9))
def test_lines_auto_joins_indented_paragraphs(change_case, width):
    paragraph = textwrap.fill(change_case(" ".join(PROSE)), width, initial_indent="  ")
    assert tokenize_to_lines("\n".join([paragraph] * 3)) == PROSE_TOKENS * 3
