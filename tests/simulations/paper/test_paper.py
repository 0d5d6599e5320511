import json
import shutil
from statistics import fmean

import pytest
from typer.testing import CliRunner

from parkfed.commands.main import app
from parkfed.config.loading import changed, load_recipe
from parkfed.errors import ParkfedError
from parkfed.metrics import Scores
from parkfed.orchestrator.run_folder import RunFolder
from parkfed.simulations.datasets.dataset import Split
from parkfed.simulations.datasets.loading import load_dataset
from parkfed.simulations.fine_tuning import FineTuning, fine_tune
from parkfed.simulations.paper import tables
from parkfed.simulations.paper.experiments import run_experiments
from parkfed.simulations.paper.site_teacher import training_boxes
from parkfed.simulations.paper.study import Run, Study
from parkfed.simulations.scoring.summary import CameraResult, Summary

SMALL = [
    "--set=data.cameras=[camera1,camera2]",
    "--set=labels.frames=1",
    "--set=federation.rounds=1",
    "--set=oracle.image_size=128",
    "--set=oracle.address=null",
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="module")
def paper(tiny, tiny_recipe_file, out):
    """The recipe's teacher is a nano YOLO, which loads much faster than the default one."""
    teacher = out / "outsider.pt"
    examples = training_boxes(load_dataset(tiny.data, tiny.classes))
    fine_tune(changed(tiny, {"oracle.image_size": 128}), FineTuning("none"), examples, teacher)
    command = ["paper", str(tiny_recipe_file), f"--out={out}", f"--set=oracle.teacher={teacher}"]

    def run(*options):
        result = CliRunner().invoke(app, [*command, *SMALL, *options], catch_exceptions=False)
        return result, json.loads((out / "paper.json").read_text())

    return run


def test_every_experiment_runs(paper, out):
    result, written = paper()

    assert result.exit_code == 0
    assert list(written["not_run"]) == ["Table 3, NDISPark"]
    assert {
        (name, label)
        for name, table in written["tables"].items()
        for label, row in table["rows"].items()
        if not all(cell["ours"] for cell in row.values())
    } == {("table3", "NDISPark")}
    for text in (result.stdout, (out / "paper.md").read_text()):
        for phrase in ("0.95 / 0.50", "--ndispark", "not a reproduction", "equal weights"):
            assert phrase in " ".join(text.split())
    (teacher,) = out.glob("site-teacher-*.pt")
    recipes = {run.name: RunFolder.open(run).recipe() for run in (out / "runs").iterdir()}
    assert {
        name: (recipe.strategy.name, recipe.training.alpha, recipe.oracle.teacher == str(teacher))
        for name, recipe in recipes.items()
    } == {
        "supervised": ("local", 1, False),
        "supervised-pooled": ("pooled", 1, False),
        "distilled-alpha-0": ("local", 0, True),
        "distilled-pooled-alpha-0": ("pooled", 0, True),
        "label-free": ("local", 0, False),
        "label-free-pooled": ("pooled", 0, False),
    }


def test_finished_runs_are_kept_and_a_failure_costs_only_its_rows(paper, out):
    _, before = paper("--experiments=table3")
    finished = {file: file.stat().st_mtime_ns for file in out.rglob("*.pt")}

    result, after = paper("--experiments=table3", f"--ndispark={out}/missing")

    assert result.exit_code == 1
    assert "Point --ndispark" in after["not_run"]["Table 3, NDISPark"]
    assert after["tables"] == before["tables"]
    assert finished == {file: file.stat().st_mtime_ns for file in out.rglob("*.pt")}


def test_ndispark_fills_its_row(paper, tiny, tmp_path):
    split = load_dataset(tiny.data, tiny.classes).cameras["camera1"]
    for part, frame in {"train": split.train[0], "validation": split.test[0]}.items():
        (tmp_path / part / "imgs").mkdir(parents=True)
        shutil.copy(frame, tmp_path / part / "imgs/60_1.jpg")
        (tmp_path / part / "imgs/60_1.txt").write_text("0 0.5 0.5 0.2 0.2")

    result, written = paper("--experiments=table3", f"--ndispark={tmp_path}")

    assert result.exit_code == 0
    assert all(cell["ours"] for cell in written["tables"]["table3"]["rows"]["NDISPark"].values())


def test_alpha_and_a_given_teacher_reach_only_the_distilled_runs(tiny, tmp_path):
    study = Study(tiny, alpha=0.25, site_teacher=tmp_path / "mine.pt")
    distilled, label_free = (
        study.prepare(run, tmp_path) for run in (Run.DISTILLED, Run.LABEL_FREE)
    )
    assert (distilled.training.alpha, distilled.oracle.teacher) == (0.25, str(tmp_path / "mine.pt"))
    assert (distilled.oracle.address, distilled.labels.min_score) == (None, 0.45)
    assert (label_free.training.alpha, label_free.oracle) == (0, tiny.oracle)


def test_the_site_teacher_never_gets_a_test_frame(tiny):
    dataset = load_dataset(tiny.data, tiny.classes)
    assert set(training_boxes(dataset)) == {f for s in dataset.cameras.values() for f in s.train}

    dataset.cameras.update({n: Split([], [*s.train, *s.test]) for n, s in dataset.cameras.items()})
    with pytest.raises(ParkfedError, match=r"Set data\.test_days"):
        training_boxes(dataset)


def test_rows_that_need_human_labels_split_by_day_if_there_are_test_days():
    recipe = load_recipe("paper")
    assert (recipe.data.split, Study(recipe).site_recipe.data.split) == ("frame", "day")
    assert Study(changed(recipe, {"data.test_days": []})).site_recipe.data.split == "frame"


def test_the_ndispark_recipe_is_the_papers_pooled():
    expected = changed(load_recipe("paper"), {"data.kind": "ndispark", "strategy": "pooled"})
    assert load_recipe("ndispark") == expected


def test_all_cameras_is_one_students_mean_over_every_camera():
    def scores(value):
        return Scores(precision=0, recall=0, f1=0, map50=value, map50_95=0)

    cameras = {
        "camera1": CameraResult(student=scores(0.9), other_students={"camera2": scores(0.2)}),
        "camera2": CameraResult(student=scores(0.8), other_students={"camera1": scores(0.5)}),
    }
    rows = tables.table2({Run.SUPERVISED: Summary.model_construct(cameras=cameras)}).rows
    assert [row["supervised"].ours.map50 for row in rows.values()] == pytest.approx([0.7, 0.5, 0.6])
    assert rows["mean"]["supervised"].published[0] == fmean([0.70, 0.60])


def test_the_published_means_of_table_3():
    mean = tables.table3({}).rows["mean"]
    figures = [*mean["oracle"].published, *mean["student"].published]
    assert figures == pytest.approx([0.753, 0.262, 0.851, 0.364], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "message"), [("table4", "Choose from: table1"), ("table3", "No experiment could run")]
)
def test_nothing_is_written_when_nothing_runs(tmp_path, name, message):
    with pytest.raises(ParkfedError, match=message):
        run_experiments(Study(load_recipe(data=tmp_path / "missing")), [name], tmp_path)
    assert not any(tmp_path.iterdir())
