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


@pytest.mark.parametrize(
    "view", [{"_view_id": "ner"}, {"_view_id": "spans"}, {"_view_id": "review", "view_id": "ner"}]
)
def test_yes_or_no_answers_are_joined_and_the_rest_of_the_text_is_unknown(read, view):
    assert read([decision(OSLO, **view), decision(ADA, **view)]) == (
        [TEXT],
        [[ADA, (3, 12, None), OSLO]],
    )
    nested = [decision(span, **view) for span in [(4, 11, "A"), (4, 8, "B"), OSLO]]
    assert read(nested)[1] == [[(0, 4, None), (4, 8, "B"), (4, 11, "A"), OSLO]]


def test_a_yes_to_no_entities_or_a_full_annotation_leaves_nothing_unknown(read):
    nothing = decision(text="Nothing here", _input_hash=6, _view_id="ner")
    lines = [nothing, decision(ADA, _view_id="ner"), decision(ADA, OSLO, _view_id="ner_manual")]
    assert read(lines)[1] == [[], [ADA, OSLO]]


def test_spans_shown_beside_a_question_about_the_class_are_not_annotation(read):
    lines = [decision(ADA), decision(OSLO, _input_hash=6, _view_id="classification")]
    with pytest.warns(UserWarning, match="not annotated left out: 1, the first at line 2"):
        assert read(lines)[1] == [[ADA]]


@pytest.mark.parametrize(
    "records",
    [
        [
            decision(ADA, _annotator_id="ann"),
            decision(OSLO, _input_hash=6, _annotator_id=None, _session_id=None),
            decision(_input_hash=7, _annotator_id=None),
        ],
        [
            task(annotation(value(*span), completed_by=user))
            for span, user in [(ADA, {"email": "ann"}), (OSLO, None), (OSLO, {})]
        ],
    ],
)
def test_an_annotation_by_nobody_is_not_the_chosen_annotators(read, records):
    with pytest.warns(UserWarning, match="only others annotated left out: 2"):
        assert read(records, annotator="ann") == ([TEXT], [[ADA]])


STALE = (4, 8, "OLD")
DOCCANO = {"id": 1, "text": TEXT, "label": [ADA], "Comments": []}
FLAT = {"id": 1, "text": TEXT, "ner": [value(*ADA)], "annotator": 1, "annotation_id": 1}
FLAT |= {"created_at": "2024-01-01", "updated_at": "2024-01-01", "lead_time": 2.5}
IMPORTED = [
    {"spans": decision(STALE)["spans"]},
    {"annotation_id": 3, "annotator": 2},
    {"entities": [STALE]},
    {"labels": [STALE]},
    {"annotations": [annotation(value(*STALE))], "data": {"text": TEXT}},
    {"answer": "reject"},
    {"_input_hash": 9},
    {"old": [value(*STALE)]},
]
EXPORTS = {
    "doccano": DOCCANO,
    "doccano with relations": {"id": 1, "text": TEXT, "entities": OBJECTS[1:], "relations": []},
    "Prodigy": decision(ADA, id=1),
    "JSON-MIN": FLAT,
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_imported_column_is_never_annotation(read, name):
    for columns in IMPORTED[:-1] if name == "JSON-MIN" else IMPORTED:
        assert read([columns | EXPORTS[name]]) == ([TEXT], [[ADA]]), columns
        assert read([task(annotation(value(*ADA)), text=TEXT, **columns)])[1] == [[ADA]], columns


@pytest.mark.parametrize("columns", IMPORTED)
def test_imported_spans_do_not_stand_in_where_the_annotator_marked_none(read, columns):
    unmarked = columns | DOCCANO | {"label": []}
    assert read([columns | DOCCANO, unmarked])[1] == [[ADA], []]
    with pytest.raises(ValueError, match="has no spans"):
        read([unmarked])


@pytest.mark.parametrize("project", ["relations", "cats"])
def test_an_imported_label_is_not_read_where_doccano_writes_entities(read, project):
    line = DOCCANO | {"label": [STALE], project: []}
    lines = [line | {"entities": OBJECTS[1:]}, line | {"entities": []}]
    assert read(lines)[1] == [[ADA], []]


def test_a_line_without_an_id_also_keeps_its_own_spans(read):
    assert read([{"text": TEXT, "label": [ADA]} | IMPORTED[0] | IMPORTED[1]])[1] == [[ADA]]


@pytest.mark.parametrize(("tool", "other"), [("prodigy", decision(ADA)), ("label_studio", FLAT)])
def test_an_export_that_passed_through_two_tools_is_refused_until_one_is_named(read, tool, other):
    records = [other | DOCCANO | {"label": [OSLO]}]
    with pytest.raises(ValueError, match=rf"\['doccano', '{tool}'\].*tool="):
        read(records)
    assert read(records, tool="doccano")[1] == [[OSLO]]
    assert read(records, tool=tool)[1] == [[ADA]]


@pytest.mark.parametrize("form", ["array", ","])
def test_a_second_column_of_spans_in_a_flat_export_is_read_only_if_named(read, form):
    row = FLAT | {"old": [value(*OSLO)]}
    with pytest.raises(ValueError, match=r"\['ner', 'old'\] may hold imported spans.*span_key="):
        read([row], form)
    assert read([row], form, span_key="ner")[1] == [[ADA]]
    assert read([row], form, span_key=["ner", "old"])[1] == [[ADA, OSLO]]
    assert read([FLAT | {"_data_ner": row["old"]}], form)[1] == [[ADA]]
    unannotated = {"id": 2, "text": TEXT, "old": row["old"], "annotation_id": None}
    with pytest.warns(UserWarning, match="no annotation left out: 1"):
        assert read([row, unannotated], form)[1] == [[ADA]]


@pytest.mark.parametrize(
    "link",
    [
        "/data/upload/3/a.txt",
        "/data/local-files/?d=my texts/a.txt",
        "http://localhost:8080/data/upload/3/a.txt",
        "s3://texts/a.txt",
        "https://example.org/a.txt",
    ],
)
@pytest.mark.parametrize("arguments", [{}, {"unit": "characters"}])
def test_a_link_to_the_text_is_not_taken_for_the_text(read, link, arguments):
    unquoted = {"start": 0, "end": 3, "labels": ["PER"]}
    flat = FLAT | {"text": link, "ner": [unquoted]}
    for record in [*(task(annotation(v), text=link) for v in (unquoted, value(*ADA))), flat]:
        with pytest.raises(ValueError, match="only that URL or path"):
            read([record], **arguments)


def test_a_url_may_be_a_text(read):
    url = "https://example.org/Oslo"
    assert read([task(annotation(value(20, 24, "LOC", "Oslo")), text=url)])[0] == [url]
    assert read([task(annotation(*VALUES)), task(annotation(), text=url)])[0] == [TEXT, url]


YES, NO = {"accepted": True, "created_at": "2024-02"}, {"accepted": False, "created_at": "2024-01"}


@pytest.mark.parametrize(
    "review",
    [
        {"reviews": [{"accepted": False}]},
        {"reviews": [NO | {"created_at": "2024-03"}, YES]},
        {"last_action": "rejected"},
    ],
)
def test_an_annotation_that_a_reviewer_rejected_is_skipped(read, review):
    rejected = annotation(value(*OSLO), **review)
    with pytest.warns(UserWarning, match="reviewer rejected left out: 2"):
        assert read([task(rejected, annotation(value(*ADA))), task(rejected)])[1] == [[ADA]]


@pytest.mark.parametrize(
    "review", [{"reviews": [YES, NO]}, {"reviews": [NO], "last_action": "updated"}, {"reviews": []}]
)
def test_a_rejection_that_was_followed_by_approval_or_correction_does_not_count(read, review):
    assert read([task(annotation(value(*ADA), **review))])[1] == [[ADA]]


def test_a_nested_text_is_named_by_its_path(read):
    nested = task(annotation(value(*ADA)), doc={"body": TEXT, "pages": ["", TEXT]})
    with pytest.raises(ValueError, match=r"text_key=.*'doc\.body'"):
        read([nested])
    in_a_cell = FLAT | {"text": "other", "doc": json.dumps({"body": TEXT})}
    for records, form, key in [
        ([nested], "array", "doc.body"),
        ([nested], "array", "doc.pages.1"),
        ([in_a_cell], ",", "doc.body"),
        ([{"doc.body": TEXT, "doc": {"body": "other"}, "label": [ADA]}], "lines", "doc.body"),
    ]:
        assert read(records, form, text_key=key) == ([TEXT], [[ADA]])


@pytest.mark.parametrize(
    ("record", "form"),
    [
        (DOCCANO | {"label": []}, "lines"),
        (decision(), "lines"),
        (task(annotation()), "array"),
        (FLAT | {"ner": ""}, ","),
    ],
)
def test_a_file_in_which_no_text_has_a_span_is_refused(read, record, form):
    with pytest.raises(ValueError, match=r"has no spans.*span_key="):
        read([record, record], form)


@pytest.mark.parametrize(
    ("good", "bad", "form"),
    [
        (DOCCANO, DOCCANO | {"label": [ADA, (12, 99, "LOC")]}, "lines"),
        (DOCCANO, DOCCANO | {"label": [ADA, (9, 4, "LOC")]}, "lines"),
        (DOCCANO, DOCCANO | {"text": None}, "lines"),
        (decision(ADA), decision((0, "x", "PER"), _input_hash=6), "lines"),
        (task(annotation(value(*ADA))), task(annotation(value(*ADA, "Bob"))), "array"),
        (task(annotation(value(*ADA))), task(annotation(), text="/data/upload/3/a.txt"), "array"),
        (FLAT, FLAT | {"id": 2, "ner": '[{"start": 0, "end": 3, "labels": ["PE'}, ","),
    ],
)
def test_a_text_with_a_bad_span_is_left_out_whole_on_request(read, good, bad, form):
    with pytest.raises(ValueError, match="errors='skip'"):
        read([good, bad], form)
    with pytest.warns(UserWarning, match="Texts with an error left out: 1"):
        assert read([good, bad], form, errors="skip") == ([TEXT], [[ADA]])
    with pytest.raises(ValueError, match="has no spans"):
        read([bad], form, errors="skip", text_key="text")


def test_an_overruled_annotation_does_not_stand_in_for_one_that_was_skipped(read):
    damaged = task(annotation(value(*ADA, "Bob"), ground_truth=True), annotation(value(*OSLO)))
    with pytest.warns(UserWarning, match="Texts with an error left out: 1, the first at line 1"):
        assert read([damaged, task(annotation(value(*ADA)))], errors="skip")[1] == [[ADA]]


def test_a_csv_cell_may_be_of_any_length_and_hold_any_text(read):
    limit = csv.field_size_limit()
    for text in [TEXT * 10_000, f"{TEXT}\n\ufeffagain", f'{TEXT} "start": "labels":']:
        assert read([FLAT | {"text": text}], ",") == ([text], [[ADA]])
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("spelled", [str, float, lambda offset: str(float(offset))])
def test_an_offset_may_be_a_whole_number_of_any_type(read, spelled):
    start, end = spelled(0), spelled(3)
    assert read([DOCCANO | {"label": [(start, end, "PER")]}])[1] == [[ADA]]
    assert read([decision((start, end, "PER"))])[1] == [[ADA]]
    assert read([task(annotation(value(*ADA) | {"start": start, "end": end}))])[1] == [[ADA]]


def test_exports_may_be_joined_with_their_byte_order_marks(tmp_path):
    (tmp_path / "export").write_bytes(f"{json.dumps(DOCCANO)}\n".encode("utf-8-sig") * 2)
    assert read_annotations(tmp_path / "export")[1] == [[ADA], [ADA]]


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


@pytest.mark.parametrize(
    "records",
    [
        [{"text": "😀 in Oslo now", "label": [[i, i + 4, "LOC"]]} for i in (6, 6, 6, 5)],
        [{"text": "好\r\n我在北京工作", "label": [[4, 6, "LOC"]]}],
        [task(annotation({"start": 4, "end": 6, "labels": ["LOC"]}), text="😀我在北京工作")],
    ],
    ids=["mixed units", "graphemes or characters", "Label Studio without quotes"],
)
def test_a_unit_that_is_in_doubt_is_refused(read, records):
    with pytest.raises(ValueError, match="unit="):
        read(records)


def test_a_careless_span_does_not_put_the_unit_in_doubt(read):
    records = [{"text": "😀 in Oslo now", "label": [[6, end, "LOC"]]} for end in (10, 11)]
    assert read(records)[1] == [[(5, 9, "LOC")], [(5, 10, "LOC")]]


def test_a_quote_that_fits_two_units_follows_the_other_quotes(read):
    marked = annotation(value(4, 5, "X", "哈"), value(6, 8, "LOC", "北京"))
    assert read([task(marked, text="😀我在哈哈北京")])[1] == [[(3, 4, "X"), (5, 7, "LOC")]]


@pytest.mark.parametrize(
    "grapheme", ["e\u0301", "कि", "น้ำ", "\u1112\u1161\u11ab", "👩\u200d🎨", "❤\ufe0f", "🇳🇴", "\r\n"]
)
def test_a_grapheme_cluster_counts_as_one(read, grapheme):
    records, start = [{"text": f"{grapheme * 2}Oslo", "label": [[2, 6, "LOC"]]}], 2 * len(grapheme)
    assert read(records, unit="graphemes")[1] == [[(start, start + 4, "LOC")]]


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
        ({"text": TEXT, "label": [[0.5, 3, "PER"]]}, "line 1: the start .* is not an integer"),
        ({"text": TEXT, "label": [[0, 3]]}, "line 1: .* is not a span"),
        ({"text": TEXT, "label": [ADA], "entities": [OSLO]}, "line 1: .*span_key="),
        ({"text": TEXT, "label": ["travel"]}, "has no spans. Texts with no list of spans"),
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
