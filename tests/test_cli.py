import pandas as pd
import pytest

import ipuperf as ip
from ipuperf.cli import main
from ipuperf.models.estimate import duration


def test_compare_prices_each_algorithm_on_each_device(write, capsys):
    path = write("1 2\n2 3\n3 1\n3 4\n")
    assert main(["compare", str(path), "--source", "2"]) == 0
    printed = capsys.readouterr().out
    assert all(printed.count(f"  {name} ") == 3 for name in ip.device_names())
    assert duration(ip.predict(ip.bfs(ip.read_graph(path), 2), "bow").seconds) in printed
    assert "modelled, not measured" in printed


def test_a_negative_cycle_loses_only_sssp(write, capsys):
    assert main(["compare", str(write("1 2 -1\n2 1 -1\n")), "--devices", "bow"]) == 0
    printed = capsys.readouterr().out
    assert "SSSP cannot run: the negative cycle" in printed and printed.count("  bow ") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "missing.txt"], "missing.txt"),
        (["compare", "grid(3, 3)", "--devices", "tpu"], "unknown device"),
        (["compare", "grid(3, 3)", "--source", "99"], "no vertex 99"),
        (["figures", "99"], "no notebook"),
        (["measure", "--out", "timings.txt"], ".csv"),
    ],
)
def test_bad_input_gets_one_line(capsys, arguments, message):
    assert main(arguments) == 1
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out


def test_figures_writes_a_notebooks_files(tmp_path):
    assert main(["figures", "--out", str(tmp_path), "03"]) == 0
    assert {path.suffix for path in tmp_path.glob("gepner_fig7*")} == {".pdf", ".svg", ".png", ".csv"}
    assert set(pd.read_csv(tmp_path / "gepner_fig7_load_time.csv")["basis"]) == {"modelled", "measured"}
    assert pd.read_csv(tmp_path / "claims.csv")["id"].tolist() == ["G9", "G13"]
