import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from card_tennis_agents import plots as figures
from card_tennis_env import CardTennisError
from card_tennis_training import plot
from card_tennis_training.curves import read_table
from card_tennis_training.plots import grouped, line, table_files
from helpers import SAMPLES

MINE = "steps,cpu_seconds,exploitability\n100000,1.5,0.2\n2000000,30,0.015\n"
ROWS = [
    {"steps": 1e5, "cpu_seconds": 1.5, "exploitability": 0.2},
    {"steps": 2e6, "cpu_seconds": 30, "exploitability": 0.015},
]


@pytest.fixture
def table(tmp_path):
    def write(text, name="mine.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def old_run(table):
    """As the first release left it: no times, and no exploitability."""

    def write(name, rate, **changes):
        recipe = (SAMPLES / "config-v1.yaml").read_text()
        for setting, (old, new) in changes.items():
            recipe = recipe.replace(f"\n{setting}: {old}", f"\n{setting}: {new}")
        table(recipe, f"{name}/config.yaml")
        return table(f"steps,point_win_rate,ci95_low,ci95_high\r\n512,{rate},0.1,0.9\r\n", f"{name}/curve.csv").parent

    return write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MINE, "utf-8-sig"),
        (MINE.replace(",", "\t"), "utf-8"),
        (MINE.replace(",", ";").replace(".", ","), "utf-8"),
        (
            "My learner\n\nSteps, CPU seconds, Exploitability, loss\n1e5, 1.5, 20%, x\n,,,\n2 000 000, 30, 1.5%, y",
            "utf-8",
        ),
        (MINE + "3000000,45,nan\n", "utf-8"),
        (MINE + "Total,31.5,0.215\n", "utf-8"),
        ('"My" learner\n' + MINE, "utf-8"),
    ],
)
def test_a_curve_as_people_save_it(table, text, encoding):
    assert read_table(table(text, encoding=encoding)) == {("", ""): ROWS}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "header needs steps or cpu_seconds"),
        ("steps,loss\n1,2", "header needs"),
        ("steps,exploitability\n", "no evaluations"),
        ("steps,exploitability\n1,7.7", "line 2.*fraction"),
        ("steps,exploitability\n1,low", "line 2.*cannot be 'low'"),
        ('steps,exploitability,note\n1000,0.1,"warm\n2000,0.05,x\n3000,0.02,y', "line 2: a quote"),
        ('steps,exploitability,note\n1,0.2,\n2,0.1,"warm\n3,0.05,"cold"', "line 3: a quote"),
        ("seed,steps,exploitability\n1,1,0.2\n2,5,0.1", "ends before another"),
        ("steps,exploitability\n1,0,2", "line 2 has more cells"),
        ("steps;exploitability\n100.000;0,2", "line 2.*fraction or thousands"),
        ("steps,exploitability\n1,0.1\n1,0.2", "two evaluations at the same steps"),
        ("steps,exploitability,point_win_rate,ci95_low\n1,0.1,0.5,0", "either measure"),
        ("cpu_seconds,exploitability\n1,0.1", "without steps"),
    ],
)
def test_a_faulty_curve_is_refused_and_nothing_is_drawn(table, tmp_path, text, why):
    with pytest.raises(CardTennisError, match=why):
        plot(table(text), tmp_path / "curves.png")
    assert not (tmp_path / "curves.png").exists()


def test_seeds_make_a_band_as_far_as_all_of_them_go(table):
    rows = ["a,1,10,0.4", "a,1,20,0.2", "a,2,30,0.0", "a,2,10,0.2", "b,1,5,0.3"]
    groups = grouped([table("\n".join(["learner,seed,cpu_seconds,exploitability", *rows]))])
    a, b = (line(name, groups[name], "cpu_seconds", "exploitability") for name in "ab")
    assert np.allclose(a[:4], [[10, 20], [0.3, 0.15], [0.2, 0.1], [0.4, 0.2]])
    assert (a.band, b.band) == ("range of 2 seeds", "")


def test_no_seed_is_given_an_evaluation_from_before_its_first(table):
    rows = ["1,10,0.4", "1,30,0.2", "1,40,0.1", "2,20,0.1", "2,60,0.1"]
    (group,) = grouped([table("\n".join(["seed,steps,exploitability", *rows]))]).values()
    assert np.allclose(line("", group, "steps", "exploitability")[:2], [[20, 30, 40], [0.2, 0.15, 0.1]])


@pytest.mark.parametrize("total", ["Total,3,0.3", "Итого:,,0.3", "GRAND TOTAL,,"])
def test_a_row_of_totals_is_no_learner(table, total):
    assert list(grouped([table(f"learner,steps,exploitability\na,1,0.2\na,2,0.1\n{total}")])) == ["a"]


@pytest.mark.parametrize("name", ["sum", "Total", "итого"])
def test_a_learner_may_have_a_name_that_totals_have(table, name):
    rows = ["a,1,0.2", "a,2,0.1", "Subtotal,3,0.3", f"{name},1,0.1", f"{name},2,0.1", f"{name},3,0.2", "b,1,0.4"]
    found = read_table(table("\n".join(["learner,steps,exploitability", *rows, "Grand total,10,1.1"])))
    assert {learner: len(rows) for (learner, _), rows in found.items()} == {"a": 2, name: 3, "b": 1}


def test_merged_cells_read_as_if_they_were_filled(table):
    header = "learner,seed,steps,exploitability"
    filled = [header, "a,1,1,0.4", "a,1,2,0.3", "a,2,1,0.2", "a,2,2,0.1", "b,,1,0.3", "b,,2,0.2"]
    merged = [header, "a,1,1,0.4", ",,2,0.3", ",2,1,0.2", ",,2,0.1", "b,,1,0.3", ",,2,0.2"]
    found = read_table(table("\n".join(merged)))
    assert found == read_table(table("\n".join(filled)))
    assert list(found) == [("a", "1"), ("a", "2"), ("b", "")]


def test_runs_are_named_by_what_tells_them_apart(old_run):
    runs = [old_run("a", 0.4), old_run("b", 0.6, seed=(0, 1)), old_run("c", 0.3, clip=(0.2, 0.5))]
    groups = grouped([file for run in runs for file in table_files(run)])
    lines = {name: line(name, group, "steps", "point_win_rate") for name, group in groups.items()}
    assert {name: np.ravel(one[1:4]).tolist() for name, one in lines.items()} == {
        "clip=0.2": [0.5, 0.4, 0.6],
        "clip=0.5": [0.3, 0.1, 0.9],
    }


def test_a_users_curve_is_drawn_beside_an_old_run(table, old_run, tmp_path):
    run, mine = old_run("run", 0.4), table(MINE, "$my_own$.csv")
    picture = plot([run, mine], tmp_path / "both.svg").read_text()
    for text in ("run (95% interval)", "my_own", "Exploitability", "Points won"):
        assert text in picture
    assert Image.open(plot(mine, tmp_path / "mine.png", x="cpu-seconds")).width > 800
    for axes, why in (
        ({"y": "exploitability"}, "run has no evaluation"),
        ({"x": "cpu_seconds"}, "without cpu_seconds"),
    ):
        with pytest.raises(CardTennisError, match=why):
            plot([run, mine], tmp_path / "other.png", **axes)


def test_a_long_legend_covers_no_line(table, tmp_path, monkeypatch):
    drawings = []
    monkeypatch.setattr(figures, "save", lambda drawing, path: drawings.append(drawing))
    plot([table(MINE, f"learner{number}.csv") for number in range(8)], tmp_path / "many.png")
    (drawing,) = drawings
    drawing.draw_without_rendering()
    for panel in drawing.axes:
        legend = panel.get_legend().get_window_extent()
        assert legend.y0 >= 0
        assert not any(legend.overlaps(other.bbox) for other in drawing.axes)


def test_a_plot_replaces_no_input_or_bot(table, tmp_path):
    mine = table(MINE, "mine.svg")
    (tmp_path / "bot.onnx").write_bytes((SAMPLES / "bot-v1.onnx").read_bytes())
    for out, why in ((mine, "an input"), (tmp_path / "bot.onnx", "a Bot"), (tmp_path, "a folder")):
        with pytest.raises(CardTennisError, match=why):
            plot(mine, out)
    assert len(list(csv.reader(mine.read_text().splitlines()))) == 3


def test_a_file_with_a_runs_name_is_a_line_of_its_own(tmp_path):
    (tmp_path / "small").mkdir()
    shutil.copy(SAMPLES / "config-v1.yaml", tmp_path / "small/config.yaml")
    for name in ("small/curve.csv", "small.csv"):
        (tmp_path / name).write_text("steps,point_win_rate\n1,0.5\n")
    assert list(grouped([*table_files(tmp_path / "small"), tmp_path / "small.csv"])) == ["small", "small (small.csv)"]
