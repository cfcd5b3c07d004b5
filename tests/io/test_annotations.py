import csv
import gzip
import json

import pytest

from skrnn.io import read_annotations

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Ada flew to Oslo"
ADA, OSLO = (0, 3, "PER"), (12, 16, "LOC")


@pytest.fixture
def read(tmp_path):
    def read(records, form="lines", **arguments):
        path = tmp_path / "export"
        if form == "lines":
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        elif form == "array":
            path.write_text(json.dumps(records, indent=2, ensure_ascii=False), encoding="utf-8")
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                names = sorted({name for record in records for name in record})
                writer = csv.DictWriter(file, names, delimiter=form)
                writer.writeheader()
                for record in records:
                    lists = {k: json.dumps(v) for k, v in record.items() if isinstance(v, list)}
                    writer.writerow(record | lists)
        return read_annotations(path, **arguments)

    return read


def value(start, end, label, quote=None):
    return {"start": start, "end": end, "text": quote or TEXT[start:end], "labels": [label]}


def annotation(*values, to_name="text", **fields):
    names = {"from_name": f"on_{to_name}", "to_name": to_name, "type": "labels"}
    return {"completed_by": 1, "result": [names | {"value": one} for one in values]} | fields


def task(*annotations, **data):
    return {"id": 7, "data": data or {"text": TEXT}, "annotations": list(annotations)}


def decision(*spans, **fields):
    spans = [dict(zip(("start", "end", "label"), span, strict=True)) for span in spans]
    return {"text": TEXT, "spans": spans, "answer": "accept", "_input_hash": 5} | fields


OBJECTS = [{"label": label, "start_offset": i, "end_offset": j} for i, j, label in (OSLO, ADA)]
VALUES = [value(*OSLO), value(*ADA)]


@pytest.mark.parametrize("form", ["lines", "array"])
@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "text": TEXT, "label": [OSLO, ADA], "Comments": [], "source": "mail"},
        {"id": 1, "data": TEXT, "label": [ADA, OSLO, ADA], "source": "mail"},
        {"text": TEXT, "labels": [ADA, OSLO], "meta": {}, "annotation_approver": None},
        {"text": TEXT, "entities": [ADA, OSLO], "cats": [], "label": "imported"},
        {"text": TEXT, "entities": OBJECTS, "relations": []},
        {"text": TEXT, "annotations": [span | {"user": 1} for span in OBJECTS]},
        decision(OSLO, ADA, tokens=[{"text": "Ada", "start": 0, "end": 3, "id": 0}]),
        task(annotation(*VALUES)) | {"predictions": [annotation(value(4, 8, "GUESS"))]},
        task(annotation(*VALUES), source="mail", body=TEXT),
        {"data": {"text": TEXT}, "completions": [annotation(*VALUES)]},
        {"id": 1, "review": TEXT, "source": "mail", "ner": VALUES, "annotation_id": 3},
    ],
)
def test_every_tools_layout_gives_the_same_sorted_spans(read, record, form):
    assert read([record], form) == ([TEXT], [[ADA, OSLO]])


@pytest.mark.parametrize("form", ["array", ",", "\t", ";"])
def test_a_flat_export_keeps_a_text_with_no_spans_but_not_one_that_nobody_saw(read, form):
    text = 'Hi, "you"\r\nin Oslo'
    rows = [
        {"id": 1, "text": text, "label": [value(14, 18, "LOC", "Oslo")], "annotation_id": 1},
        {"id": 2, "text": "Nothing here", "annotation_id": 2},
        {"id": 3, "text": TEXT, "annotation_id": None},
    ]
    with pytest.warns(UserWarning, match="no annotation left out: 1, the first at (item 3|line 5)"):
        assert read(rows, form) == ([text, "Nothing here"], [[(14, 18, "LOC")], []])


def test_one_warning_counts_all_that_label_studio_left_out(read):
    done = annotation(value(*ADA) | {"labels": ["PER", "PILOT"]}, value(*OSLO) | {"labels": []})
    done["result"] += [{"type": "relation"}, {"type": "choices", "value": value(*ADA)}]
    tasks = [
        task(done, annotation(was_cancelled=True)),
        task(),
        task() | {"predictions": [annotation(*VALUES)]},
        task(annotation(), text="Nothing here"),
    ]
    with pytest.warns(UserWarning, match="export: ") as caught:
        assert read(tasks, "array") == ([TEXT, "Nothing here"], [[ADA, (0, 3, "PILOT")], []])
    (message,) = (str(warning.message) for warning in caught)
    for part in ("results left out: 2", "no label left out: 1", "Cancelled", "only predictions"):
        assert part in message
    assert "no annotation left out: 1, the first at item 2 (id 7)" in message


def test_only_what_was_accepted_in_prodigy_is_read(read):
    mixed = decision(ADA, OSLO)
    mixed["spans"][0]["answer"] = "reject"
    lines = [decision(ADA, answer="reject"), decision(answer="ignore"), mixed]
    with pytest.warns(UserWarning, match="'reject' left out: 1.*'ignore'.*line 2.*not accepted"):
        result = read([*lines, {"text": "Nothing here", "answer": "accept"}])
    assert result == ([TEXT, "Nothing here"], [[OSLO], []])


def test_yes_or_no_answers_are_joined_by_text(read):
    with pytest.warns(UserWarning, match="may have other spans"):
        result = read([decision(span, _view_id="ner") for span in (OSLO, ADA)])
    assert result == ([TEXT], [[ADA, OSLO]])


@pytest.mark.parametrize(
    "records",
    [
        [
            task(
                annotation(value(*ADA), updated_at="2024-02-01"),
                annotation(value(*OSLO), updated_at="2024-01-01", completed_by={"id": 2}),
            )
        ],
        [
            {"id": 1, "text": TEXT, "label": [value(*span)], "annotator": user, "annotation_id": 9}
            for span, user in [(OSLO, 2), (ADA, 1)]
        ],
        [decision(OSLO, _annotator_id="2"), decision(ADA, _annotator_id="1")],
        [{"text": TEXT, "annotations": [OBJECTS[0] | {"user": 2}, OBJECTS[1] | {"user": 1}]}],
    ],
)
def test_annotators_who_differ_are_refused_until_a_rule_is_chosen(read, records):
    with pytest.raises(ValueError, match=r"line \d.*differ over \(0, 3, 'PER'\).*annotator="):
        read(records)
    assert read(records, annotator=2)[1] == [[OSLO]]
    with pytest.warns(UserWarning, match="Overruled annotations left out: 1"):
        assert read(records, on_conflict="latest")[1] == [[ADA]]
    assert read(records, on_conflict="merge")[1] == [[ADA, OSLO]]
    with pytest.raises(ValueError, match=r"\['1', '2'\]"):
        read(records, annotator=3)


def test_agreement_or_ground_truth_settles_a_text(read):
    agreed = task(annotation(*VALUES), annotation(*VALUES[::-1], completed_by=2))
    settled = task(annotation(value(*ADA), ground_truth=True), annotation(completed_by=2))
    with pytest.warns(UserWarning, match="Overruled annotations left out: 1"):
        assert read([agreed, settled])[1] == [[ADA, OSLO], [ADA]]


# The offset of "Oslo" in Python is 12: a thumb and its skin tone, CRLF, and a flag of two letters.
AWKWARD = "👍🏽 Hi\r\n🇳🇴 a Oslo fjord trip"
STARTS = {"characters": 12, "utf-16": 16, "graphemes": 9}


@pytest.mark.parametrize("start", [*STARTS.values(), 11, 15])
def test_a_quote_tells_how_the_offsets_were_counted(read, start):
    marked = annotation(value(start, start + 4, "LOC", "Oslo"))
    assert read([task(marked, text=AWKWARD)])[1] == [[OSLO]]


@pytest.mark.parametrize(("unit", "start"), STARTS.items())
def test_whole_words_tell_how_doccano_counted(read, unit, start):
    records = [
        {"text": AWKWARD, "label": [[start, start + 4, "LOC"], [start + 11, start + 15, "X"]]}
    ]
    assert read(records)[1] == read(records, unit=unit)[1] == [[OSLO, (23, 27, "X")]]


def test_offsets_that_could_be_in_either_unit_are_refused(read):
    records = [{"text": "😀我在北京工作", "label": [[4, 6, "LOC"]]}]
    with pytest.raises(ValueError, match=r"line 1: a span is '北京' if .* '京工' if .*unit="):
        read(records)
    assert read(records, unit="utf-16")[1] == [[(3, 5, "LOC")]]


def test_a_quote_may_spell_its_spaces_as_the_browser_did(read):
    marked = annotation(value(3, 17, "LOC", "New York\\nCity"))
    assert read([task(marked, text="In New  York\nCity.")])[1] == [[(3, 17, "LOC")]]


def test_spans_on_two_texts_are_read_one_text_at_a_time(read):
    both = annotation(value(*ADA), to_name="q")
    both["result"] += annotation(value(0, 4, "LOC", "Rome"), to_name="a")["result"]
    tasks = [task(both, question=TEXT, answer="Rome, surely")]
    with pytest.raises(ValueError, match=r"span_key=, one of \['on_a', 'on_q'\]"):
        read(tasks)
    with pytest.warns(UserWarning, match="other results"):
        assert read(tasks, span_key="on_a") == (["Rome, surely"], [[(0, 4, "LOC")]])


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": TEXT, "label": [[12, 17, "LOC"]]}, "line 1: .* does not fit a text of 16"),
        ({"text": TEXT, "label": [[3, 0, "PER"]]}, "line 1: a span runs from 3 to 0"),
        ({"text": TEXT, "label": [[0, 3]]}, "line 1: .* is not a span"),
        ({"text": TEXT, "label": [ADA], "entities": [OSLO]}, "line 1: .*span_key="),
        ({"text": TEXT, "label": ["travel"]}, "has no spans. Relations, classes"),
        ({"a": TEXT, "b": TEXT, "label": [ADA]}, r"line 1: .*any of \['a', 'b'\].*text_key="),
        (decision(ADA, answer="maybe"), "line 1: the answer must be"),
        (task() | {"predictions": [annotation(*VALUES)]}, "has no spans. .*only predictions"),
        (
            task(annotation(value(*ADA, "Bob"))),
            "id 7.*should be 'Bob', but the text there is 'Ada'",
        ),
        (task(annotation(value(*ADA)), text="/data/upload/1/a.txt"), "only that URL or path"),
        (task(annotation(value(*ADA) | {"start": "/p[1]"})), "id 7.*HTML"),
        (task("done"), "id 7.*must be a list of objects"),
    ],
)
def test_what_cannot_be_read_is_refused_by_cause_and_place(read, record, message):
    with pytest.raises(ValueError, match=message):
        read([record])


def test_a_file_may_be_compressed_but_not_cut_off_or_of_another_kind(tmp_path):
    path, line = tmp_path / "export", json.dumps({"text": TEXT, "label": [ADA]})
    path.write_bytes(gzip.compress(f"{line}\r\n\r\n{line}".encode("utf-16")))
    assert read_annotations(path) == ([TEXT, TEXT], [[ADA], [ADA]])
    for content, message in [
        (f"{line}\n\n{line[:-5]}\n{line}", "line 3: the JSON that starts here is damaged"),
        ("Ada B-PER\n", "line 1: this is neither JSON nor"),
        ("", "has no spans"),
    ]:
        path.write_text(content)
        with pytest.raises(ValueError, match=message):
            read_annotations(path)


def test_a_cell_of_spans_that_was_overwritten_is_refused(tmp_path):
    spans = '"[{""start"": 0, ""end"": 3, ""labels"": [""PER""]}]"'
    path = tmp_path / "export.csv"
    path.write_text(f"annotation_id,text,label\n1,Ann left,{spans}\n2,Bob left,PER\n")
    with pytest.raises(ValueError, match="line 3: the column 'label' holds spans, but here it has"):
        read_annotations(path)
