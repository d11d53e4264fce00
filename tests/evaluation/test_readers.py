"""The readers of benchmarks and dictionaries, on the layouts that people save."""

import gzip

import pytest

from w2vjax.errors import UserError
from w2vjax.evaluation import read_analogies, read_dictionary, read_outliers, read_word_pairs

PAIRS = [("old", "new"), ("null", "NA"), ("café", "1990")]
RATINGS = [1.58, 9, 0.5]
PAIRS_TSV = "old\tnew\t1.58\nnull\tNA\t9\ncafé\t1990\t0.5\n"
QUESTIONS = ": capitals\nOslo Norway Rome Italy\n: none\n: family ties\nboy girl he she\n"
SECTIONS = {
    "capitals": [("Oslo", "Norway", "Rome", "Italy")],
    "none": [],
    "family ties": [("boy", "girl", "he", "she")],
}


@pytest.fixture
def write_file(tmp_path):
    def write(content):
        path = tmp_path / "own.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def format_pairs(line, header=""):
    rows = enumerate(zip(PAIRS, RATINGS, strict=True))
    return header + "".join(line.format(i=i, a=a, b=b, s=s) + "\n" for i, ((a, b), s) in rows)


@pytest.mark.parametrize(
    "preamble",
    [
        "",
        "Word 1\tWord 2\tHuman (mean)\n",
        "Wort\tNachbar\tUrteil\n",
        "# made in 2002\n# Word 1\tWord 2\tScore\n",
        "Our ratings\t\t\n\t\t\nfirst\tsecond\tjudgment\n",
        "Ratings collected in 2002\nword1\tword2\tscore\n",
    ],
)
@pytest.mark.parametrize("delimiter", ["\t", ",", ", ", ";", " ", "   "])
def test_word_pairs_accept_delimiters_headers_comments_and_titles(write_file, delimiter, preamble):
    benchmark = read_word_pairs(write_file((preamble + PAIRS_TSV).replace("\t", delimiter)))
    assert (benchmark.pairs, benchmark.ratings) == (PAIRS, RATINGS)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PAIRS_TSV.replace("\n", "\r\n"),
        PAIRS_TSV.replace("\n", "\t\r\r").rstrip(),
        PAIRS_TSV.replace("\t", ";").replace(".", ","),
        gzip.compress(PAIRS_TSV.encode(), mtime=0),
        format_pairs('"{a}","{b}","{s}"'),
        format_pairs("{i},{a},{b},{s}", ",first,second,value\n"),
        format_pairs("{s} {a} {b}"),
        format_pairs("{i},{a},{b},{s}", ",word1,word2,similarity\n") + "3,,,\n",
        format_pairs("{i},{a},{b},{s}", ",0,1,2\n") + "3,,,\n",
        format_pairs("{i}\t{a}\t{b}\t{s}").replace("\n", "\n7\t\t\t\n", 1),
        format_pairs("p{i},{a},{b},{s}"),
        format_pairs("p{i},{a},{b},N,{s}") + "p3,,,,\n",
        format_pairs("x{a},{a},{b},{s}", "id,left,right,score\n"),
        '"word1" "word2" "score"\n1 old new 1.58\n2 null NA 9\n3 café 1990 0.5\n',
        format_pairs("{a},{b},{s}", "word1,word2,score\n").replace("9\n", "9\nword1,word2,score\n"),
        format_pairs("{a},{b},{s},a remark", "word1,word2,score\n"),
        format_pairs("{a},{b},{s},7,", "word1,word2,score,raters,\n"),
        format_pairs("{a},{b},{s},", "word1,word2,score\n"),
        format_pairs("{a},{b},{s},a remark,", "word1,word2,score,note\n"),
        format_pairs("{a}-n {b}-j {s}"),
        format_pairs("{a}\t{b}\tV\t{s}\tSYNONYMS"),
        format_pairs(
            "{a}\t{b}\tA\t{s}\t2.72\t1", "word1\tword2\tPOS\tSimLex999\tconc(w1)\tconcQ\n"
        ),
        format_pairs("{a},{b},{s},7,8", "Word 1,Word 2,Human (mean),1,2\n"),
    ],
)
def test_word_pairs_accept_saved_and_published_layouts(write_file, content):
    benchmark = read_word_pairs(write_file(content))
    assert (benchmark.pairs, benchmark.ratings) == (PAIRS, RATINGS)


def test_word_pairs_keep_spaces_and_quoted_delimiters(write_file):
    benchmark = read_word_pairs(write_file('new york,"Washington, D.C.",7\nice cream,cake,5\n'))
    assert benchmark.pairs == [("new york", "Washington, D.C."), ("ice cream", "cake")]


def test_word_pairs_log_a_skipped_title(write_file, caplog):
    assert read_word_pairs(write_file("cat\tdog\n" + PAIRS_TSV)).pairs == PAIRS
    assert "skipped as a title: line 1" in caplog.text


def test_word_pairs_log_hashtags_skipped_as_a_comment(write_file, caplog):
    assert (
        read_word_pairs(write_file("# ann\tbob\t2002\n" + PAIRS_TSV + "#cat\t#dog\t7\n")).pairs
        == PAIRS
    )
    assert caplog.messages[0].endswith("line 5")


def test_word_pairs_need_score_column_if_ambiguous(write_file):
    path = write_file(format_pairs("{a},{b},{i},{s}", "left,right,ann,bob\n"))
    with pytest.raises(UserError, match=r"--score-column, from 3 \('ann'\), 4 \('bob'\)"):
        read_word_pairs(path)
    for column in "bob", "4", 4:
        assert read_word_pairs(path, score_column=column).ratings == RATINGS
    with pytest.raises(UserError, match="--score-column"):
        read_word_pairs(path, score_column="carol")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_word_pairs_need_encoding_unless_utf8(write_file, encoding):
    path = write_file(PAIRS_TSV.encode(encoding))
    with pytest.raises(UserError, match=r"own\.txt: .*--benchmark-encoding"):
        read_word_pairs(path)
    assert read_word_pairs(path, encoding=encoding).pairs == PAIRS


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_word_pairs, "", "no line"),
        (read_word_pairs, "word1,word2,score\n", "no line"),
        (read_word_pairs, QUESTIONS, "no line"),
        (read_word_pairs, PAIRS_TSV + "cat\tdog\n", "line 4"),
        (read_word_pairs, PAIRS_TSV + "cat dog 3\n", "line 4"),
        (read_word_pairs, PAIRS_TSV + "cat\t\t3\n", "line 4"),
        (read_word_pairs, PAIRS_TSV + "cat\tdog\tnan\n", "line 4"),
        (read_word_pairs, "cat\tdog\tn/a\n" + PAIRS_TSV, "line 1"),
        (read_word_pairs, PAIRS_TSV.replace("\t", ",") + "cat,dog,7,35\n", "line 4"),
        (read_word_pairs, "word1,word2,score\ncat,dog,7,35\ncat,owl,7,90\n", "line 2 has 4 fields"),
        (read_word_pairs, "word1,word2,sd,score\na,b,1,7\na,c,1,2,7\n", "line 3 has 5 fields"),
        (read_word_pairs, "word1,word2,score,note\ncat,dog,7,35,\n", "line 2 has 5 fields, .* 4"),
        (read_word_pairs, "w1,w2,score,note\na,b,1,\ncat,dog,7,35,\n", "line 3 has 5 fields"),
        (read_word_pairs, "w1,w2,score,note,\na,b,1,x,\na,c,7,35,,\n", "line 3 has 6 fields"),
        (read_word_pairs, "w1,w2,score,note\na,b,7,35,\na,c,7,90,\n", "line 2 has 5 fields"),
        (read_analogies, "w1,w2,w3,w4,note\nParis, TX,USA,Rome,Italy,\n", "line 2 has 6 fields"),
        (read_word_pairs, "a,b,7,x\na,c,8,y\na,d,7,35,z\n", "line 3 has 5 fields"),
        (read_word_pairs, "cat,dog,7,35\ncat,owl,7,90\n", "choose .* decimal commas"),
        (read_word_pairs, PAIRS_TSV + "cat\tdog\t1,250\n", "line 4: .* thousands separator"),
        (read_word_pairs, "a-n b-n 1\na-n c-v 2\na c 3\n", "line 3: .* part-of-speech"),
        (read_word_pairs, "pets,cat,dog,1\npets,cat,owl,2\n", "columns 1, 2, 3 .* word1 and word2"),
        (read_word_pairs, "p1,cat,dog,n/a\np2,cat,owl,2\n", "line 1"),
        (read_word_pairs, ",word1,word2,score\n0,a,b,1\n1,a,d,1\n2;a;c;2\n", "line 4"),
        (read_word_pairs, "cat,dog,1\n" + PAIRS_TSV, "line 1: .* delimiter"),
        (read_dictionary, "one,uno\ntwo\tdue\nsix\tsei\n", "line 1: .* delimiter"),
        (read_word_pairs, ",word1,word2,score\n0,a,b,1\n1,a,c,\n", "line 3"),
        (read_word_pairs, "a b 1\na c 2\na d 2\ncat, dog, 3\n", "line 4: .* delimiter"),
        (read_outliers, "a b x\na c y\na d z\nred, green, dog\n", "line 4: .* delimiter"),
        (read_outliers, "0,11,12,99\n1,13,14,98\n2,15,16,97\n", "the first column .* header"),
        (read_analogies, ",word1,word2,word3,word4\n0,a,b,c,d\n1,e,f,g,\n", "line 3"),
        (read_analogies, "w1,w2,w3,w4\nWashington, D.C.,USA,Rome,Italy\n", "line 2 has 5 fields"),
        (read_analogies, "q1,e,f,g,h\nq2,e,f,g,i\nq3,e,f,g\n", "line 3"),
        (read_analogies, "cat\tfeline\ndog\tcanine\nowl\n", "line 3"),
        (read_analogies, "cat\tfeline/animal\n", "no line has four words"),
        (read_analogies, "".join(f"a{i} b\n" for i in range(1415)), "2,000,810 questions"),
        (read_dictionary, "source,target\none,uno\nyes,sì, certo\n", "line 3 has 3 fields"),
        (read_analogies, "", "no line"),
        (read_analogies, PAIRS_TSV, "line 1"),
        (read_analogies, QUESTIONS + "big bigger small\n", "line 6"),
        (read_outliers, "", "no line"),
        (read_outliers, "red green dog\nred green\n", "line 2"),
        (read_outliers, "red\ngreen\ndog\n", "expected .* one blank line"),
        (read_dictionary, "one uno\ntwo\n", "line 2"),
        (read_outliers, "word1,word2,word3,outlier\nred,green,blue,\n", "line 2"),
        (read_dictionary, "source,target\n", "no line"),
        (read_dictionary, PAIRS_TSV, "line 1"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else None,
)
def test_reader_error_names_the_file_and_line(write_file, read, content, message):
    with pytest.raises(UserError, match=rf"own\.txt[,:] {message}"):
        read(write_file(content))


@pytest.mark.parametrize("preamble", ["", "\ufeff# a b c\n", "My four word title\nA B C D\n"])
@pytest.mark.parametrize("delimiter", ["\t", ",", ";", " "])
def test_analogies_are_grouped_by_section(write_file, delimiter, preamble):
    assert (
        read_analogies(write_file((preamble + QUESTIONS).replace(" ", delimiter))).sections
        == SECTIONS
    )


@pytest.mark.parametrize(
    "content",
    [
        "Oslo Norway Rome Italy",
        "Capitals\nword1,word2,word3,word4\nOslo,Norway,Rome,Italy\n",
        ",target,word3,word2,word1,remark\n0,Italy,Rome,Norway,Oslo,easy\n",
    ],
)
def test_analogies_without_sections_get_a_default_one(write_file, content):
    assert read_analogies(write_file(content)).sections == {"questions": SECTIONS["capitals"]}


def test_analogies_keep_a_question_that_resembles_a_header(write_file):
    benchmark = read_analogies(write_file(": letters\na b c d\n"))
    assert benchmark.sections == {"letters": [("a", "b", "c", "d")]}


@pytest.mark.parametrize(
    "content",
    [
        "red green blue dog\nred green blue car\n",
        "\ufeff# colors\r\nred;green;blue;dog;;\r\nred;green;blue;car\r\n",
        "Colors\nid,outlier,word1,word2,word3\n1,dog,red,green,blue\n2,car,red,green,blue\n",
        "red\ngreen\nblue\n\ndog\ncar\n",
    ],
)
def test_outliers_accept_one_set_or_one_word_on_each_line(write_file, content):
    sets = [("red", "green", "blue", outlier) for outlier in ("dog", "car")]
    assert read_outliers(write_file(content)).sections == {"questions": sets}


@pytest.mark.parametrize("preamble", ["", "\ufeff# en it\n", "source target\n", "Dictionary\n"])
@pytest.mark.parametrize("delimiter", ["\t", ",", ";", " "])
def test_dictionary_accepts_delimiters_and_titles(write_file, delimiter, preamble):
    content = (preamble + "one uno\ncoffee caffè\nword parola\n").replace(" ", delimiter)
    assert read_dictionary(write_file(content)) == [
        ("one", "uno"),
        ("coffee", "caffè"),
        ("word", "parola"),
    ]


def test_dictionary_header_selects_columns(write_file):
    path = write_file("remark,target,source\neasy,uno,one\n,New York,Nuova York\n")
    assert read_dictionary(path) == [("one", "uno"), ("Nuova York", "New York")]


def test_word_pairs_accept_a_varying_number_of_individual_ratings(write_file):
    path = write_file("a\tb\t1.5\t1\t2\na\tc\t2.5\t2\t3\na\td\t4\t3\t4\t5\n")
    assert read_word_pairs(path, score_column=3).ratings == [1.5, 2.5, 4]


def test_word_pairs_accept_integer_words(write_file):
    for header in "", "word1,word2,score\n":
        benchmark = read_word_pairs(write_file(header + "11,12,0.5\n11,13,2\n"))
        assert (benchmark.pairs, benchmark.ratings) == ([("11", "12"), ("11", "13")], [0.5, 2])


def test_word_pairs_ignore_a_category_after_the_words(write_file):
    pairs = list(zip("efghij", "klmnop", strict=True))
    content = "".join(f"{first},{second},letters,1\n" for first, second in pairs)
    assert read_word_pairs(write_file(content)).pairs == pairs


@pytest.mark.parametrize(
    ("read_items", "names", "items"),
    [
        (read_dictionary, "source,target", [("one", "uno"), ("two", "due")]),
        (
            lambda path: read_analogies(path).sections["questions"],
            "word1,word2,word3,word4",
            [("Oslo", "Norway", "Rome", "Italy"), ("boy", "girl", "he", "she")],
        ),
        (
            lambda path: read_outliers(path).sections["questions"],
            "word1,word2,outlier",
            [("red", "green", "dog"), ("cat", "owl", "blue")],
        ),
    ],
    ids=["dictionary", "analogies", "outliers"],
)
@pytest.mark.parametrize(
    "template",
    [
        ",{names}\n0,{0}\n1,{1}\n2,,,\n",
        ",{numbers}\n0,{0}\n1,,,\n2,{1}\n",
        "0,{0}\n1,{1}\n2,,,\n",
        "q17,{0}\nq4,{1}\n",
        "id,{numbers}\nfirst,{0}\nsecond,{1}\n",
        "{names}\n1,{0}\n2,{1}\n",
        "{names}\n{0}\n{names}\n{1}\n",
    ],
)
def test_readers_skip_ids_empty_rows_and_repeated_headers(
    write_file, read_items, names, items, template
):
    numbers = ",".join(map(str, range(len(items[0]))))
    content = template.format(*map(",".join, items), names=names, numbers=numbers)
    assert read_items(write_file(content)) == items


def test_readers_keep_words_that_resemble_ids_or_delimiters(write_file):
    assert read_dictionary(write_file("&amp;\te\n")) == [("&amp;", "e")]
    assert read_dictionary(write_file("1,uno\n2,due\n")) == [("1", "uno"), ("2", "due")]
    assert read_dictionary(write_file("id,ego\nkey,chiave\n")) == [("id", "ego"), ("key", "chiave")]
    word_sets = read_outliers(write_file("11 12 13 99\n21 22 23 98\n")).sections["questions"]
    assert word_sets == [("11", "12", "13", "99"), ("21", "22", "23", "98")]
    questions = read_analogies(write_file("1 one 2 two\n2 two 3 km/h\n")).sections["questions"]
    assert questions == [("1", "one", "2", "two"), ("2", "two", "3", "km/h")]


@pytest.mark.parametrize("preamble", ["", "word\tanswers\n"])
@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
def test_analogies_accept_the_bats_layout(write_file, delimiter, preamble):
    content = (preamble + "cat\tfeline/animal\ndog\tcanine/animal/\n").replace("\t", delimiter)
    assert read_analogies(write_file(content)).sections["questions"] == [
        ("cat", "feline", "dog", "canine", "animal"),
        ("dog", "canine", "cat", "feline", "animal"),
    ]


def test_analogies_accept_a_directory_with_a_file_for_each_section(tmp_path):
    with pytest.raises(UserError, match=r"no \.txt file"):
        read_analogies(tmp_path)
    (tmp_path / "1_Inflection").mkdir()
    (tmp_path / "1_Inflection/I01 [noun - plural].txt").write_text("cat\tcats\ndog\tdogs\n")
    (tmp_path / "1_Inflection/._I01.txt").write_bytes(b"\0")
    (tmp_path / "metadata.json").write_text("{}")
    questions = [("cat", "cats", "dog", "dogs"), ("dog", "dogs", "cat", "cats")]
    assert read_analogies(tmp_path).sections == {"1_Inflection/I01 [noun - plural]": questions}
