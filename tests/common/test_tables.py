import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.common.tables import Row, parse_table, read_table
from voicebot.training.datasets.exchange_table import read_exchange_table
from voicebot.training.datasets.manifest import read_manifest


def write_and_read_table(tmp_path, data, **options):
    (path := tmp_path / "table.csv").write_bytes(data)
    return read_table(path, ["name", "radius_m"], ["note"], **options)


@pytest.mark.parametrize(
    ("data", "line_number"),
    [
        ("name,radius_m\nCafé,1.5\n".encode(), 2),
        ("sep=;\r\n Name ;Radius M;;\r\nCafé;1,5;;\r\n;;;\r\n".encode("cp1252"), 3),
        ("My places, by name\n\nRADIUS_M\tid\tNAME\n\n1.5\t7\tCafé".encode("utf-16"), 5),
        ('"name", "radius_m"\rname,radius_m\r"Café", "1,5"\r'.encode("utf-8-sig"), 3),
    ],
)
def test_read_table_detects_encoding_separator_and_header(tmp_path, data, line_number):
    (row,) = write_and_read_table(tmp_path, data)
    assert (row["name"], row.parse_float("radius_m"), row["note"]) == ("Café", 1.5, "")
    assert row.line_number == line_number


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"name,size\n", 'no column "radius_m"'),
        (b"name,radius_m,Name\n", '"name" twice'),
        (b"name,radius_m\na,1,5\n", "line 2: there are 3 cells"),
        (b'name,radius_m\n"a,1\nb,2\n', "line 2: .*quotation"),
        (b"name,radius_m\n" + b"a,1\n" * 99, "larger than"),
    ],
)
def test_read_table_rejects_malformed_table_with_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        write_and_read_table(tmp_path, data, max_bytes=100)


@pytest.mark.parametrize("text", ["", "nan", "1e999", "1,234.5", "1,000", "2.5", "2001"])
def test_parse_integer_rejects_ambiguous_or_invalid_text(text):
    with pytest.raises(InputError, match="t, line 4: n is"):
        Row("t", 4, {"n": text}).parse_integer("n", 0, 2000)


@given(
    st.lists(st.tuples(*[st.text('ab,;\t"\n é', min_size=1).map("<{}>".format)] * 2)),
    st.sampled_from(",;\t"),
)
def test_parse_table_round_trips_csv_writer_output(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("x", "y"), *rows])
    assert [(row["x"], row["y"]) for row in parse_table(file.getvalue(), "t", ["x", "y"])] == rows


CELLS = st.sampled_from([
    *("", "0", "1", "5", "-1", "0,5", "1e999", "nan", "٣", "9" * 5000, "success", "No-Match"),
    *("question", "yes", "angry", "table.csv", '"', "\\", "\0", "\r", "\ufeff", ";", "é" * 300),
])  # fmt: skip
VALID_ROW = {
    "call": "c", "exchange": "1", "status": "success", "confidence": "0.5", "activity": "question",
    "reprompt": "no", "iq": "5", "barge_in": "0", "file": "table.csv", "label": "neutral",
}  # fmt: skip
CORRUPTED_ROWS = st.lists(
    st.dictionaries(st.sampled_from(list(VALID_ROW)), CELLS, max_size=2), max_size=3
)


@pytest.mark.parametrize("reader", [read_exchange_table, read_manifest])
@given(CORRUPTED_ROWS, st.sampled_from(",;\t"), st.just(b"") | st.binary(max_size=9))
def test_table_readers_parse_or_reject_corrupted_table(
    tmp_path_factory, reader, rows, separator, suffix
):
    cells = (
        {**VALID_ROW, "call": str(call_id), **row}.values() for call_id, row in enumerate(rows, 10)
    )
    text = "\n".join(map(separator.join, [VALID_ROW, *cells]))
    (path := tmp_path_factory.getbasetemp() / "table.csv").write_bytes(text.encode() + suffix)
    try:
        records = reader(path)
    except InputError as error:
        assert str(path) in str(error)
        assert not rows or any(rows) or suffix
    else:
        assert any(rows) or suffix or len(records) == len(rows)
