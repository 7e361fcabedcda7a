import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalshelf.contracts import limits
from evalshelf.contracts.errors import BadData, TooLarge
from evalshelf.contracts.results import ResultReading
from evalshelf.formats.results.reader import read_result_file
from tests.support.api import jsonl
from tests.support.workbooks import Shown, workbook


def read(content, name="r.csv", **reading):
    data = content if isinstance(content, bytes) else content.encode()
    return read_result_file(data, name, ResultReading(**reading))


def scores(file):
    found = {}
    for row in file.one(None).each_row():
        found.setdefault(row.name, []).append(row.error or row.score)
    return found


SAME = {
    "clean.csv": "question,answer,accuracy,polite\nHi,Hello,0.85,yes\nBye,Ciao,0.4,no\n",
    "percent.csv": "Question,Answer,accuracy,polite\nHi,Hello,85%,Y\nBye,Ciao,40 %,N\n",
    "semicolons.csv": "Report\n\nquestion;answer;accuracy;polite\nHi;Hello;0,85;WAHR\n;;;\nBye;Ciao;0,4;nein",
    "full-width.csv": "question,answer,accuracy,polite\nHi,Hello,０．８５,yes\nBye,Ciao,４０％,no\n",
    "pandas.csv": ",question,answer,accuracy,polite\n0,Hi,Hello,0.85,True\n1,Bye,Ciao,0.4,False\n",
    "filtered.csv": ",question,answer,accuracy,polite\n3,Hi,Hello,0.85,✓\n9,Bye,Ciao,0.4,✗\n",
    "totals.csv": "#,question,answer,accuracy,polite\n1,Hi,Hello,.85,1\n2,Bye,Ciao,.4,0\n,Average,,0.625,0.5",
    "flat.csv": "in.question,out.answer,feedback.accuracy,feedback.polite\nHi,Hello,.85,1\nBye,Ciao,.4,0\n",
    "nested.jsonl": jsonl(
        [
            {"item": {"question": "Hi", "level": 3}, "response": "Hello"}
            | {"scores": {"accuracy": {"score": 0.85}, "polite": {"score": True}}},
            {"item": {"question": "Bye", "level": 1}, "response": "Ciao"}
            | {"scores": [{"name": "accuracy", "score": 0.4}, {"name": "polite", "score": False}]},
        ]
    ),
    "columns.json": json.dumps(
        {"question": {"0": "Hi", "1": "Bye"}, "answer": {"0": "Hello", "1": "Ciao"}}
        | {"accuracy": {"0": 0.85, "1": 0.4}, "polite": {"0": True, "1": False}}
    ),
    "split.json": '{"columns": ["question", "answer", "accuracy", "polite"],'
    ' "data": [["Hi", "Hello", 0.85, true], ["Bye", "Ciao", 0.4, false]]}',
    "sheet.xlsx": workbook(
        ["question", "answer", "accuracy", "polite"],
        ["Hi", "Hello", Shown(0.85, "0.0"), True],
        ["Bye", "Ciao", Shown(0.4, "0%"), False],
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_gives_the_clean_ones_results(name):
    file = read(SAME[name], name)
    run, clean = file.one(None), read(SAME["clean.csv"]).one(None)
    assert scores(file) == {"accuracy": [0.85, 0.4], "polite": [1, 0]}
    assert (run.cases, run.paired_by) == (clean.cases, "input")
    assert [row.output for row in run.rows if row.output] == ["Hello", "Ciao"]


def test_prose_ids_row_numbers_and_known_columns_are_no_metrics_and_are_named():
    header = (
        "nr,id,user_id,notes,rating,trial,Latency (s),total_tokens,prompt_tokens,cost,seed,temperature,grid"
    )
    rows = [f"{n},c{n},{900 - n},Looks fine,{n % 3 + 3},0,1.5,30,20,$0.01,7,0.2,{n % 2}" for n in range(1, 8)]
    file = read("\n".join([header, *rows]))
    assert list(scores(file)) == ["rating", "grid"]
    assert file.warnings == ["Columns left out: nr, user_id, notes, total_tokens, seed, temperature."]
    first = file.one(None).rows[0]
    assert (first.latency_ms, first.input_tokens, first.cost_usd) == (1500, 20, 0.01)


def test_a_long_table_names_what_it_leaves_out_too():
    file = read("case_id,name,score,confidence,owner\na,x,1,0.9,\n")
    assert (scores(file), file.about.left_out) == ({"x": [1]}, ["confidence", "owner"])


@pytest.mark.parametrize(
    ("cells", "milliseconds", "is_guessed"),
    [
        ("latency,1.5", 1500, True),
        ("latency,850", 850, True),
        ("duration,850 ms", 850, False),
        ("time_s,850", 850_000, False),
    ],
)
def test_a_latency_without_a_unit_says_which_was_taken(cells, milliseconds, is_guessed):
    column, cell = cells.split(",")
    file = read(f"id,ok,{column}\na,1,{cell}\n")
    assert (file.one(None).rows[0].latency_ms, bool(file.warnings)) == (milliseconds, is_guessed)


def test_a_gap_in_a_filled_column_is_an_evaluator_error_and_in_a_sparse_one_is_named():
    file = read("id,judge,extra\na,1,\nb,#DIV/0!,\nc,timeout,\nd,,1\ne,0,\nf,1,\n")
    assert scores(file) == {
        "judge": [1, "the score is #DIV/0!", "the score is timeout", "the score is blank", 0, 1],
        "extra": [1],
    }
    assert file.warnings == [
        "No number or verdict, and so an evaluator error: 'timeout' under judge.",
        "Rows without a value were taken as not scored: extra (5).",
    ]


def test_an_error_is_the_agents_only_where_that_gave_no_answer():
    rows = read("id,response,judge,error\na,,,Timeout\nb,Hi,,Judge 429\nc,Hi,1,\nd,Hi,1,\n").one(None).rows
    assert [(row.agent_error, row.error) for row in rows[:2]] == [("Timeout", None), (None, "Judge 429")]


def test_a_metrics_reason_goes_with_it():
    rows = read("id,a_score,a_reason,b,comment\n1,0,Rude,1,Check again\n").one(None).each_row()
    assert [(row.name, row.explanation) for row in rows] == [("a_score", "Rude"), ("b", None)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("question,score\nHi,1\n", {"score": [1]}),
        ("question,label,prediction,correct\nHi,greeting,greeting,yes\n", {"correct": [1]}),
        ("name,score\nrefund,1\nstatus,0\ncancel,1\n", {"score": [1, 0, 1]}),
        ("id,metric,result\na,x,1\na,y,0\n", {"x": [1], "y": [0]}),
        ("question,name,score\nHi,x,1\nHi,y,0\nBye,x,0\nBye,y,1\n", {"x": [1, 0], "y": [0, 1]}),
        ("id,name,score\n" + "".join(f"{n},test {n},1\n" for n in range(5)), {"score": [1] * 5}),
        ("text,label,prediction,correct\nfine,1,1,True\ndull,0,0,True\n", {"correct": [1, 1]}),
        ("id,result\na,passed\nb,failed: boom\nc,Partial\nd,NOT_ATTEMPTED\n", {"result": [1, 0, 0, 0]}),
        ("id,status,public,tstamp,turn,price,span_id,ok\na,success,false,1.7e9,1,2,s-1,[1]\n", {"ok": [1]}),
        ("Case,,,Scores\nID,Question,a,b\n1,Hi,1,0\n2,Bye,0,1\n", {"a": [1, 0], "b": [0, 1]}),
        ("case_id,name,score\nadd,x,1\nsum,x,0\n", {"x": [1, 0]}),
        ("id,ok\nadd,1\nmax,0\nmean,1\nmedian,0\n", {"ok": [1, 0, 1, 0]}),
        ("id,ok\na,1\nb,0\nAccuracy,50%\nTotal passed,1\n", {"ok": [1, 0]}),
        ("id;points\na;1,234\nb;0,5\n", {"points": [1.234, 0.5]}),
    ],
)
def test_the_layout_is_told_from_the_columns(text, found):
    file = read(text)
    assert scores(file) == found and {row.trial for row in file.one(None).rows} == {0}


def test_a_mapping_names_fields_and_adds_renames_or_drops_metrics():
    text = "Ticket,Frage,seed,Punkte,words\nT1,Hallo,1,0.9,12\n"
    mapping = {
        "id": "Ticket",
        "input": "Frage",
        "score_lucky": "seed",
        "score_quality": "Punkte",
        "score_words": None,
    }
    file = read(text, mapping=mapping)
    assert (scores(file), file.about.left_out) == ({"lucky": [1], "quality": [0.9]}, ["words"])
    assert file.one(None).cases["T1"].input == "Hallo"
    assert scores(read(text, mapping={"score": "Punkte"})) == {"Punkte": [0.9]}


def test_a_repeated_input_is_a_further_trial_unless_its_reference_differs():
    run = read("question,reference,ok\nHi,a,1\n Hi ,a,0\nBye,a,1\nBye,b,1\n").one(None)
    assert (len(run.cases), [row.trial for row in run.rows]) == (3, [0, 1, 0, 0])
    assert run.results()[1] == ["1 result repeated a case, and counted as a further trial of it."]


def test_cases_that_come_once_for_each_model_make_a_run_each():
    file = read("question,model,ok\nHi,small,0\nHi,large,1\nBye,small,1\nBye,large,1\n")
    assert {run.variant: [row.score for row in run.rows] for run in file.runs} == {
        "small": [0, 1],
        "large": [1, 1],
    }
    assert not read("question,model,ok\nHi,small,0\nBye,large,1\n").about.variants


def test_a_sheets_ids_count_as_they_look_and_its_scores_as_they_are():
    [row] = read(workbook(["id", "ok"], [Shown(2134, "00000"), Shown(0.4999, "0.00")])).one(None).rows
    assert (row.case_id, row.score) == ("02134", 0.4999)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("question,answer\nHi,Hello\n", "line 2: No column holds a result"),
        ("id;points\na;1,234\n", "line 2, points: '1,234' could be 1234 or 1.234"),
        ("case_id,nmae,score\na,x,1\na,y,0\n", "line 2: a score needs the evaluator's name"),
    ],
)
def test_a_table_that_is_in_doubt_is_refused(text, start):
    with pytest.raises(BadData) as error:
        read(text).checked()
    assert error.value.message.startswith(start)


def test_too_many_scores_are_refused_before_they_are_built(monkeypatch):
    monkeypatch.setattr(limits, "RESULT_SCORES", 5)
    with pytest.raises(TooLarge, match="limit of 5 scores"):
        read("id,a,b,c\nx,1,1,1\ny,0,0,0\n")


@given(
    st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 100)), min_size=1, max_size=8), st.randoms()
)
def test_the_order_of_rows_changes_no_cases_scores(rows, random):
    def by_case(given):
        found = {}
        for row in read("question,ok\n" + "".join(f"{q},{n}%\n" for q, n in given)).one(None).rows:
            found.setdefault(row.case_id, []).append(row.score)
        return {case_id: sorted(each) for case_id, each in found.items()}

    assert by_case(rows) == by_case(random.sample(rows, len(rows)))
    assert sum(map(len, by_case(rows).values())) == len(rows)


def test_good_and_bad_are_verdicts_and_a_category_is_a_tag():
    file = read("question,Category,grade\nA,returns,Good\nB,returns,bad\nC,billing,👍\nD,billing,poor\n")
    assert (scores(file), file.warnings) == ({"grade": [1, 0, 1, 0]}, [])
    assert file.about.mapping["tags"] == "Category"


def test_a_topic_of_its_own_in_each_row_is_no_tag():
    assert read("question,topic,ok\nA,Late order,1\nB,Wrong size,0\n").warnings == [
        "Columns left out: topic."
    ]
