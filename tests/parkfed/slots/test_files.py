import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parkfed.errors import ParkfedError
from parkfed.slots.files import read_slots, write_slots
from parkfed.slots.outlines import Slots

CSV = "SlotId,X,Y,W,H\n603,10,20,30,40\n"
OUTLINE = [[10, 20], [40, 20], [40, 60], [10, 60]]
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def own(**changes):
    return json.dumps({"format_version": 1, "size_wh": [80, 60], "slots": {"é": OUTLINE}} | changes)


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_slots(folder / name)


def outlines(slots):
    return {name: outline.tolist() for name, outline in slots.outlines.items()}


@pytest.mark.parametrize(
    ("name", "content", "slot", "size_wh"),
    [
        ("a.csv", CSV, "603", (2592, 1944)),
        ("A.CSV", "\ufeff" + CSV.replace("\n", "\r\n"), "603", (2592, 1944)),
        ("a.csv", CSV.replace(",", ";") + ";;;;\n\n", "603", (2592, 1944)),
        ("a.csv", '\nh, w, y, x, SLOTID, note\n40, 30, 20, 10.0, "603", ok', "603", (2592, 1944)),
        ("a.csv", "North, by gate,,,\n\n" + CSV + "SlotId,X,Y,W,H\n", "603", (2592, 1944)),
        ("a.txt", CSV.replace(",", "\t").encode("utf-16"), "603", (2592, 1944)),
        ("a.csv", CSV.replace("603", "Süd").encode("cp1252"), "Süd", (2592, 1944)),
        ("a.csv", 'Slot ID,X,Y,W,H,Note\r603,10,20,30,40,"two\rlines"', "603", (2592, 1944)),
        ("a.csv", "SlotId,X,Y,W,H,FrameW,FrameH\n603,10,20,30,40,80,60", "603", (80, 60)),
        ("a.json", own(slots=[{"points": OUTLINE}]), "1", (80, 60)),
        ("a.json", own(), "é", (80, 60)),
        ("a.csv", CSV.replace("603", "A\xa01"), "A 1", (2592, 1944)),
        ("a.json", "\ufeff" + own(size_wh=None), "é", None),
        ("a.json", own().encode("utf-16"), "é", (80, 60)),
        ("a.json", json.dumps([{"points": OUTLINE}]), "1", None),
    ],
)
def test_formats(tmp_path, name, content, slot, size_wh):
    slots = read(tmp_path, name, content)
    assert (outlines(slots), slots.size_wh) == ({slot: OUTLINE}, size_wh)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", "", "not a slot file"),
        ("a.csv", "", "no header"),
        ("a.csv", "SlotId,X,Y,W,H\n", "holds no slot"),
        ("a.csv", "Slot,X,Y,W,H\n", "no header with a column 'slotid'"),
        ("a.csv", "SlotId,X,Y,W,H,x\n", "line 1: a column appears twice"),
        ("a.csv", "SlotId,X,Y,W,H,FrameW\n1,1,1,1,1,80", "one FrameW and one FrameH"),
        ("a.csv", CSV + '"604,1,1,9,9\n605,1,1,9,9', "line 3: unexpected end"),
        ("a.csv", CSV + "\n604,1.000,0,9,9", "line 4: x is '1.000'.* units or thousands"),
        ("a.csv", CSV + "604,0.25,0,9,9", "line 3: x is '0.25'"),
        ("a.csv", CSV + "604,1,034,0,9,9", "line 3: it has more cells"),
        ("a.csv", CSV + "604,1,1,0,9", "line 3: w is '0'"),
        ("a.csv", CSV + "604,1,1", "line 3: w: Field required"),
        ("a.csv", CSV + "Total,1770,2980,9,9", "'Total' lies outside"),
        ("a.csv", CSV + "603,1,1,9,9", "slot '603' twice"),
        ("a.csv", b"\x81\x8d", "Save it as UTF-8"),
        ("a.json", own(slots={"A1": OUTLINE, "A1 ": OUTLINE}), "slot 'A1' twice"),
        ("a.json", own(slots={"é": OUTLINE, "e\u0301": OUTLINE}), "slot 'é' twice"),
        ("a.json", own(car={}), 'no key "car". Did you mean "cars"'),
        ("a.json", own(Slots={}), 'no key "Slots". Did you mean "slots"'),
        ("a.json", own(size_wh=[10**5, 10**5]), "Correct its size"),
        ("a.json", own()[:-1], "line 1 column"),
        ("a.json", own(format_version=2, slots=0), "Upgrade parkfed"),
        ("a.json", own(slots={"A": OUTLINE[:2]}), "slots.A"),
        ("a.json", own(size_wh=[0, 60]), "size_wh.0 is 0"),
        ("a.json", '{"slots": {"A": [], "A": []}}', "'A' appears twice"),
        ("a.json", '[{"points": [[0, 0], [0, 1], [NaN, 1]]}]', "finite"),
        ("a.json", "[]", "holds no slot"),
    ],
)
def test_mistakes(tmp_path, name, content, cause):
    with pytest.raises(ParkfedError, match=cause) as caught:
        read(tmp_path, name, content)
    assert name in str(caught.value)
    assert len(str(caught.value).splitlines()) <= 2


@pytest.mark.parametrize(("whole", "size_wh"), [(1, None), (1, [80, 60]), (100, [100, 100])])
def test_shares_and_per_cent_scale_to_the_frame_and_survive_a_copy(tmp_path, whole, size_wh):
    shares = np.divide(OUTLINE, (80, 60)) * whole
    slots = read(tmp_path, "a.json", own(size_wh=size_wh, slots={"A": shares.tolist()}))
    write_slots(tmp_path / "b.json", slots)
    for each in (slots, read_slots(tmp_path / "b.json")):
        placed = each.sized_for((800, 600)).outlines["A"]
        np.testing.assert_allclose(placed, np.multiply(OUTLINE, 10), atol=0.01)


@pytest.mark.parametrize("cell", ["1,034", "1.034", "1\u202f034", "1034,00", "1.034E+03"])
def test_a_spreadsheet_s_number_formats_and_totals(tmp_path, cell):
    text = f"SlotId;X;Y;W;H\nA;{cell};1;2;3\nB;1;1;2;3\nSumme;1035;2;4;6\n"
    assert {n: xy[0] for n, xy in outlines(read(tmp_path, "a.csv", text)).items()} == {
        "A": [1034, 1],
        "B": [1, 1],
    }


def test_what_is_not_used_is_named(tmp_path, caplog):
    slots = read(tmp_path, "a.json", own(comment="north", cars={"gone": [0, 0, 1, 1]}))
    assert list(slots.outlines) == ["é"]
    assert '"comment"' in caplog.text
    assert "gone" in caplog.text


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ParkfedError, match=r"a\.json: No such file"):
        read_slots(tmp_path / "a.json")


@QUICK
@given(
    st.dictionaries(
        st.text('aZ9é"\\-', min_size=1),
        st.lists(st.tuples(st.integers(-99, 9999), st.integers(-99, 9999)), min_size=3),
        min_size=1,
    ),
    st.sampled_from([None, (1000, 750)]),
)
def test_written_slots_read_back_with_one_a_line(tmp_path_factory, corners, size_wh):
    path = tmp_path_factory.getbasetemp() / "slots.json"
    slots = Slots({name: np.float32(points) / 4 for name, points in corners.items()}, size_wh)
    write_slots(path, slots)
    again = read_slots(path)
    assert (outlines(again), again.size_wh) == (outlines(slots), size_wh)
    assert sum(b"[[" in line for line in path.read_bytes().splitlines()) == len(corners)


@QUICK
@given(st.sampled_from([("a.csv", CSV), ("a.json", own())]), st.integers(0, 99), st.binary())
def test_damage_never_gives_a_traceback(tmp_path_factory, sample, place, junk):
    name, text = sample
    with suppress(ParkfedError):
        read(tmp_path_factory.getbasetemp(), name, text[:place].encode() + junk)


def test_a_spreadsheet_s_hint_and_its_decimals_change_nothing(tmp_path):
    (tmp_path / "slots.csv").write_text("sep=;\nSlotId;X;Y;W;H\n603.0;1.0;2;30;40\n")
    assert list(read_slots(tmp_path / "slots.csv").outlines) == ["603"]
