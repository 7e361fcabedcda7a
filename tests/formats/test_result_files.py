import pytest

from evalshelf.contracts.errors import BadData
from evalshelf.formats.results.reader import read_result_file


def read(text, name="results.csv"):
    return read_result_file(text.encode(), name).one(None).rows


@pytest.mark.parametrize(
    "text",
    [
        "case_id,name,score\n007,correct,0.75\n",
        "Nightly run\n\nCase ID;Name;Score\n;;\n007;correct;0,75\n",
        "case_id\tmetric\tvalue\r\n007\tcorrect\t75%\r\n",
        "item_id,score_correct\n007,.75\n",
        '{"Case_ID": "007", "name": "correct", "score": "0.75", "error": null}',
        '{"case_id": "007", "name": " correct ", "score": 0.75}',
        '{"results": [{"case_id": "007", "name": "correct", "score": 0.75, "agent_error": false}]}',
    ],
)
def test_a_result_file_as_people_write_it(text):
    [row] = read(text)
    assert row.model_dump(exclude_defaults=True) == {"case_id": "007", "name": "correct", "score": 0.75}


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("case_id;name;score\na;x;1,234\n", "line 2, score: '1,234' could be 1234 or 1.234"),
        ("case_id,name,score\na,x,inf\n", "line 2, score: must be a finite number"),
        ("case_id,name,score,rerun\na,x,1,twice\n", "line 2, rerun:"),
        ("case_id,score\na,1\n", "line 2: a score needs the evaluator's name"),
        ("case_id,name,score,trial\na,x,1,-1\n", "line 2, trial:"),
        ("case_id,name,score,trace_id\na,x,1,abc\n", "line 2, trace_id: must be 32 hex"),
        ("case_id,name,score\n,x,1\n", "line 2, case_id: is required"),
        ("ID,Note\na,Fine\n", "line 2: No column holds a result. The columns found are: ID, Note."),
        ("case_id,name,score\na,x,good\n", "line 2, score: must be a number"),
        ("case_id,name,score\n", "The file holds no results"),
    ],
)
def test_a_bad_result_file_is_refused_with_its_cause(text, start):
    with pytest.raises(BadData) as error:
        read(text)
    assert error.value.message.startswith(start)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"case_id,name,score,output\na,x,{cell},Hi\n"
            for cell in ("", " ", "NaN", "nan", "n/a", "#N/A", "-")
        ),
        "case_id,name,score,label,error\na,x,,,no\n",
        "case_id,name,label\na,x,\n",
        "case_id,name,score,label\na,x,nan,nan\n",
        "case_id,score_x\na,NaN\n",
        "case_id,score_x\na,N/A\n",
        *(f'{{"case_id": "a", "name": "x", "score": {value}}}' for value in ("null", "NaN", '""', '"N/A"')),
    ],
)
def test_an_evaluator_that_gave_no_score_has_failed(text):
    [row] = read(text)
    assert (row.name, row.score, row.error.startswith("the score is ")) == ("x", None, True)


def test_a_row_that_says_something_else_needs_no_score():
    rows = read("case_id,name,score,label,agent_error,output\na,x,NaN,pass,,\nb,x,n/a,,Boom,\nc,,NaN,,,Hi\n")
    rows += read("case_id,name,score_x,output\nd,Refund test,,Hi\n")
    assert [(row.score, row.error) for row in rows] == [(None, None)] * 4


@pytest.mark.parametrize("cell", ["no", "No", "-", "N/A", "n/a", "NaN", "FALSE", "none", "0"])
def test_words_for_nothing_are_no_error(cell):
    [row] = read(f"case_id,name,score,error,agent_error,rerun\na,x,1,{cell},{cell},{cell}\n")
    assert (row.error, row.agent_error, row.rerun) == (None, None, False)


@pytest.mark.parametrize("cell", ["true", "TRUE", "yes", "1", "1.0", "x"])
def test_a_rerun_is_marked_as_people_tick_a_cell(cell):
    assert read(f"case_id,name,score,Re-run\na,x,1,{cell}\n")[0].rerun is True


def test_broken_json_is_quoted():
    with pytest.raises(BadData, match="near 'name: y"):
        read("name: y\nscore: 1", "results.json")
    with pytest.raises(BadData, match="near '// nightly'"):
        read('// nightly\n{"case_id": "a", "name": "n", "score": 1}', "results.jsonl")


def test_a_verdict_in_the_score_column_is_a_label():
    rows = read("case_id,name,score\na,x,Pass\nb,x,fail\n")
    assert [(row.score, row.label) for row in rows] == [(None, "Pass"), (None, "fail")]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, 1200.5) for text in ("1,200.5", "1.200,5", "1\u00a0200,5", "1'200.5")),
        *((text, 1_200_500) for text in ("1,200,500", "1.200.500", "1 200 500")),
        ("1.200", 1.2),
    ],
)
def test_thousands_are_read_where_they_are_not_in_doubt(written, value):
    text = f"case_id;output;latency_ms\na;Hi;{written}\n"
    assert read_result_file(text.encode(), "r.csv").one(None).rows[0].latency_ms == value
