import pytest

import ipuperf as ip
from ipuperf.measuring.answers import check_answer
from ipuperf.measuring.timer import time_call


def test_timing_waits_for_the_device_and_leaves_out_the_first_call():
    now, launches = [0.0], []

    def launch(_):
        now[0] += 0 if launches else 0.5
        launches.append(None)

    def sync():
        now[0] += 0.005

    timing = time_call(launch, [None], sync=sync, clock=lambda: now[0])
    assert timing == pytest.approx((0.005, 0, 0.505))


@pytest.mark.parametrize("run", [lambda g: ip.bfs(g, 0), lambda g: ip.sssp(g, 0), ip.pagerank])
def test_a_wrong_answer_is_not_recorded(run):
    result = run(ip.uniform(500, 5, weighted=True))
    check_answer(result)
    result.values[1] += 1
    with pytest.raises(RuntimeError, match="wrong answer"):
        check_answer(result)


def test_measurements_are_stored_whole_and_can_be_priced(tmp_path):
    out = tmp_path / "mine.csv"
    measured = ip.measure("grid(10, 10, weighted=True)", quick=True, out=out, progress=False)
    stored = ip.read_timings(out)
    assert stored["seconds"].tolist() == measured["seconds"].tolist()
    assert stored["workload"].tolist() == ["bfs", "sssp", "pagerank", "load"]
    assert stored[["machine", "versions", "date", "method", "spread"]].notna().all(axis=None)
    for table in (measured, stored):
        assert ip.validate(table)["predicted"].gt(0).all()
    before = out.read_bytes()
    with pytest.raises(FileExistsError):
        ip.measure("grid(3, 3)", out=out)
    assert out.read_bytes() == before


def test_a_table_in_the_home_folder_is_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "mine.csv").write_text("earlier")
    with pytest.raises(FileExistsError):
        ip.measure("grid(3, 3)", out="~/mine.csv")
    assert (tmp_path / "mine.csv").read_text() == "earlier"
