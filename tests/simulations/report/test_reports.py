import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from parkfed.config.recipe import Recipe
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.report.comparison_report import write_comparison_report
from parkfed.simulations.report.run_report import write_run_report
from parkfed.simulations.report.sections import MAX_PICTURES
from parkfed.storage.files import write_atomically
from tests.simulations.report import made_up

HOSTILE = '"><script>alert(1)<b>&{{7*7}}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self.in_cell = [], [], "", False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture
def run(tmp_path):
    return RunFolder.start(tmp_path / "run", Recipe())


def run_page(run, summary):
    write_run_report(run, summary)
    return Page(run.report_file)


def comparison_page(run, comparison):
    write_comparison_report(run.path.with_name("report.html"), comparison, run)
    return Page(run.path.with_name("report.html"))


def plot_of(run):
    return ElementTree.parse(run.path.with_name("plot.svg")).getroot()


def test_a_run_shows_its_scores_costs_charts_and_matrix(run):
    summary = made_up.summary()
    summary.cameras["south"].other_students["north"] = made_up.scores(0.25)
    page = run_page(run, summary)
    assert ["north", "student", "0.500", "0.500", "0.500", "0.800", "0.400", "-"] in page.rows
    assert "8 oracle calls; 6.0 MB sent" in page.text
    assert page.rows[-2:] == [["north", "0.80", "0.25"], ["south", "0.40", "0.80"]]
    assert len(page.all("svg")) == 4


def test_agreement_is_not_called_accuracy(run):
    summary = made_up.summary().model_copy(update={"scored_against": "oracle"})
    assert "Agreement with the oracle" in run_page(run, summary).text


def test_a_run_without_scores_names_the_settings(run):
    page = run_page(run, made_up.summary(None, None))
    assert ["mean", "student", *"------"] in page.rows
    assert "scoring.every_round" in page.text
    assert "scoring.other_cameras" in page.text


def test_cameras_left_out_and_skipped_frames_are_listed(run):
    summary = made_up.summary()
    summary.preparation.skipped_frames = ["7.jpg is empty"]
    for record in summary.rounds:
        record.left_out["south"] = "timed out"
    page = run_page(run, summary)
    assert ["south left out", "timed out", "1, 2 (fedavg, seed 0)"] in page.rows
    assert ["Frame skipped", "7.jpg is empty", "-"] in page.rows


def test_ninety_cameras_have_a_whole_matrix_and_few_pictures(run):
    cameras = [f"camera{number}" for number in range(90)]
    for camera in cameras[1:]:
        write_atomically(run.picture_file(camera), camera)
    page = run_page(run, made_up.summary(cameras=cameras))
    assert [len(row) for row in page.rows[-91:]] == [91] * 91
    shown = [base64.b64decode(each["src"].partition(",")[2]).decode() for each in page.all("img")]
    assert shown == cameras[1 : MAX_PICTURES + 1]
    assert f"The first {MAX_PICTURES} of 89" in page.text


def test_a_comparison_ranks_and_averages_over_seeds(run):
    comparison = made_up.comparison({"local": [0.6, 0.62], "fedavg": [0.8, 0.9]})
    comparison.newcomers = [made_up.newcomer([0.7, 0.8, 0.85, 0.9], [0, 0.4, 0.6, 0.8])]
    page = comparison_page(run, comparison)
    ranking = [row[:2] for row in page.rows[1:3]]
    assert ranking == [["fedavg", "0.850 ± 0.071"], ["local", "0.610 ± 0.014"]]
    assert "fedavg reaches 0.850 mAP50, 0.240 ahead of local" in page.text
    assert ["2", "0.850", "0.600"] in page.rows
    matrices = [row for row in page.rows if row[0] == "north"]
    assert matrices == [["north", "0.85", "0.40"], ["north", "0.61", "0.40"]]


def test_the_plot_stands_alone_on_white(run):
    comparison_page(run, made_up.comparison({"local": [0.6], "fedavg": [0.8]}))
    plot = plot_of(run)
    assert plot.tag == "{http://www.w3.org/2000/svg}svg"
    assert plot[0].get("fill") == "white"
    assert list(plot.itertext())[:2] == ["fedavg", "local"]


@pytest.mark.parametrize("own", [None, 0, 1])
@pytest.mark.parametrize("rounds", [0, 1])
def test_one_camera_one_seed_and_one_strategy(run, own, rounds):
    comparison = made_up.comparison({"local": [own]}, cameras=["north"], rounds=rounds)
    page = comparison_page(run, comparison)
    assert "One seed" in page.text
    assert "None" not in page.text + run_page(run, comparison.runs["local"][0]).text


def test_names_stay_text_and_nothing_is_fetched(run):
    comparison = made_up.comparison({HOSTILE: [0.8], "local": [0.7]}, cameras=[HOSTILE, "south"])
    comparison.runs[HOSTILE][0].rounds[0].left_out[HOSTILE] = HOSTILE
    write_atomically(run.picture_file(HOSTILE), "picture")
    for page in comparison_page(run, comparison), run_page(run, comparison.runs[HOSTILE][0]):
        assert any(row[0] == HOSTILE for row in page.rows)
        assert page.all("img")[0]["alt"].endswith(HOSTILE)
        assert not page.all("script") + page.all("b") + page.all("link")
        sources = [each[key] for _, each in page.tags for key in ("src", "href") if key in each]
        assert all(source.startswith("data:") for source in sources)
        assert not re.search(r"https?:|url\(|@import", page.text)
    assert HOSTILE in plot_of(run).itertext()
