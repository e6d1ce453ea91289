"""The tests of the paper's claims must be able to come out either way."""

import pytest

import ipuperf as ip
from ipuperf.studies.gepner import claims
from ipuperf.studies.gepner.experiment import Experiment
from ipuperf.studies.gepner.judging import judge


def gpu_with(**constants):
    gpu = ip.device("a100-pcie")
    return Experiment(gpu=gpu.replace(software={"gunrock": gpu.library().replace(**constants)}))


@pytest.fixture(scope="module")
def experiment():
    return Experiment()


def test_g1_follows_the_gpu_librarys_overhead(experiment):
    experiments = gpu_with(call_us=5000), experiment, gpu_with(call_us=1, pagerank_step_us=0.1)
    assert [claims.g1(each).verdict for each in experiments] == ["reproduced", "undecided", "not reproduced"]


def test_g2_holds_if_the_gpus_time_is_all_overhead():
    assert claims.g2(gpu_with(call_us=1e6)).verdict == "reproduced"


def test_g12_holds_on_a_chip_with_little_memory(experiment):
    small = Experiment(mk2=ip.device("mk2").replace(tile_memory_kib=32))
    assert [claims.g12(each).verdict for each in (small, experiment)] == ["reproduced", "not reproduced"]


def test_a_claim_is_partly_true_where_one_ipu_and_four_differ(experiment):
    one = experiment.seconds("pagerank", "bow", ipus=1)
    judgement = judge(
        experiment,
        {"Same": lambda t: abs(t("pagerank", "bow")[-1] / t("pagerank", "bow")[0] - one[-1] / one[0]) < 1e-9},
    )
    assert judgement == ("partly", "Same: holds (with four IPUs: fails).")


def test_a_claim_is_not_decided_on_graphs_that_do_not_fit():
    with pytest.raises(ValueError, match="do not all fit"):
        claims.g1(Experiment(mk2=ip.device("mk2").replace(tile_memory_kib=17)))
