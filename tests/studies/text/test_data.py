import pytest

from xaibench import InputError
from xaibench.studies.text import datafile
from xaibench.studies.text.datafile import Example, read_examples
from xaibench.studies.text.tasks import SOURCES, load_tasks

CLEAN = 'text,label\n"Up, at last",a\nCafé shuts; why,b\n"He said ""no""",a\nNA is here,b\n'
TABS = 'Up, at last\ta\nCafé shuts; why\tb\nHe said "no"\ta\nNA is here\tb\n'
EXAMPLES = [
    Example(("Up, at last",), "a"),
    Example(("Café shuts; why",), "b"),
    Example(('He said "no"',), "a"),
    Example(("NA is here",), "b"),
]


def write(folder, content, name="data.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "\ufeff" + CLEAN.removeprefix("text,label\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n" + CLEAN.replace("\n", "\n\n  \n,\n"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("text,label", " Text , LABEL "),
        CLEAN.replace("text,", "sentence,"),
        CLEAN.replace(",a", ", a").replace(",b", ", b"),
        'text;label\n"Up,\nat\nlast";a\n"Café shuts; why";b\n"He said ""no""";a\nNA is here;b\n',
        CLEAN.replace("Up, at", "Up,\r\nat"),
        CLEAN.replace("é", "e\u0301").replace("here,b", "here, B"),
        'label;text\na;Up, at last\nb;"Café shuts; why"\na;"He said ""no"""\nb;NA is here\n',
        TABS,
        "".join(f"{number}\t{line}\n" for number, line in enumerate(TABS.splitlines())),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.tsv"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content, name):
    assert read_examples(write(tmp_path, content, name)) == EXAMPLES


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "No columns"),
        (",\n,\n", "0 of its columns could be the label"),
        ("text,label\n", "it has 0 labels"),
        ("one\ntwo\n", "0 of its columns could be the label"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN + "Down, again,b\n", "Expected 2 fields in line 6, saw 3"),
        ("My export\n" + CLEAN, "title line"),
        (CLEAN + '"Never closed,b\nMore text,a\n', "stray quote"),
        (CLEAN + '"Never closed,b\nMore text,a\n"Quoted text",a\n', "stray quote"),
        (CLEAN + "No label here,\n", "'No label here', labelled '', has no label"),
        (CLEAN + "No label here\n", "'No label here', labelled '', has no label"),
        (CLEAN + "One more,n/a\nAnd again,n/a\n", "'One more', labelled 'n/a', has no label"),
        (CLEAN + ",a\n", "has no text"),
        (CLEAN + "A slip,aa\n", "'A slip', labelled 'aa', is the only one with its label"),
        (CLEAN.replace("text,label", "body,stars") + "a b,a\n", "'stars', is the only one"),
        ("text,label,class\na b,1,2\n", "2 of its columns could be the label"),
        ("a b,1,x\nc d,2,y\ne f,1,y\ng h,2,x\n", "2 of its columns could be the label"),
        ("label,body,note\n" + "1,a b,c d\n2,e f,g h\n" * 2, "and 0 the text"),
        ("label,text,text\n" + "1,a b,c d\n2,e f,g h\n" * 2, "two text columns have the same name"),
    ],
)
def test_an_ambiguous_file_gets_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(write(tmp_path, content))


def test_a_number_is_one_label_however_it_is_written(tmp_path):
    path = write(tmp_path, "text,label\na,1\nb,1.0\nc,0\nd,0e+00\n")
    assert [example.label for example in read_examples(path)] == ["1", "1", "0", "0"]


def test_quotes_that_would_join_two_lines_of_a_tsv_are_refused(tmp_path):
    with pytest.raises(InputError, match="stray quote joins several lines, from 'Opens here"):
        read_examples(write(tmp_path, TABS + '"Opens here\ta\nand ends here"\tb\n', "data.tsv"))


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_examples(tmp_path / "absent.csv")
    monkeypatch.setattr(datafile, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="past the limit"):
        read_examples(write(tmp_path, CLEAN))


def test_a_fifth_is_held_out_whatever_the_order_of_the_rows(news, tmp_path):
    header, *rows = news.read_text().splitlines()
    task = load_tasks([], [str(news)], [])["ag-news"]
    assert len(task.test) == len(set(rows)) // 5
    assert not set(task.train) & set(task.test)
    backwards = write(tmp_path, "\n".join([header, *rows[::-1]]))
    assert load_tasks([], [str(backwards)], [])["ag-news"] == task


@pytest.mark.parametrize("start", [0, 1])
def test_numbered_classes_meet_named_ones_and_test_texts_leave_training(tmp_path, start):
    classes = SOURCES["ag-news"].classes
    story = "a long story " * 8
    train = "".join(f"{story}{n}\t{classes[n % 4].title()}\n" for n in range(60))
    test = "".join(f"{n % 4 + start},Title {n},{story}{n}\n" for n in range(36, 76))
    files = [str(write(tmp_path, train, "train.tsv"))], [str(write(tmp_path, test))]
    task = load_tasks([], *files)["ag-news"]
    assert sorted(int(example.parts[0].split()[-1]) for example in task.train) == [*range(36)]
    assert Example((f"Title 41 {story}41",), "sports") in task.test


@pytest.mark.parametrize(
    ("data", "test_data", "cause"),
    [
        (["imdb={news}"], [], "Unknown task 'imdb'"),
        (["{news}", "{news}"], [], "two files for ag-news"),
        (["sst2={news}"], [], "Every experiment runs on ag-news"),
        (["{news}", "mnli={news}"], [], "two text columns"),
        ([], ["{news}"], "needs training rows"),
        (["{news}"], ["{news}"], "has 0 training"),
        (["{news}"], ["{other}"], "'x' of ag-news is not among its training labels"),
    ],
)
def test_wrong_data_options_name_their_cause(news, tmp_path, data, test_data, cause):
    other = write(tmp_path, "".join(f"text {n},{'xy'[n % 2]}\n" for n in range(40)))
    options = [[v.format(news=news, other=other) for v in values] for values in (data, test_data)]
    with pytest.raises(InputError, match=cause):
        load_tasks([], *options)


def test_a_data_set_in_the_hubs_layout(monkeypatch):
    datasets = pytest.importorskip("datasets", reason='needs the "text" extra')

    def split(numbers):
        rows = [{"premise": f"p {n}", "hypothesis": f"h {n}", "label": n % 4 - 1} for n in numbers]
        return datasets.Dataset.from_list(rows)

    hub = {
        "nyu-mll/multi_nli": {"train": split(range(40)), "validation_matched": split(range(40, 80))}
    }
    monkeypatch.setattr(datasets, "load_dataset", hub.get)
    task = load_tasks(["mnli"], [], [])["mnli"]
    assert (len(task.train), len(task.test)) == (30, 30)
    assert Example(("p 41", "h 41"), "entailment") in task.test
