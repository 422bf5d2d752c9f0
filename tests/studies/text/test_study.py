import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

pytest.importorskip("torch", reason='needs the "text" extra')

import torch
from transformers import AutoTokenizer

from xaibench import InputError
from xaibench.studies.text import perturb, presets, study
from xaibench.studies.text.encoding import encode
from xaibench.studies.text.store import Store
from xaibench.studies.text.tasks import load_tasks

CPU = torch.device("cpu")
SENTENCE = (
    "The company said on Monday that its quarterly profits had risen sharply because "
    "xylophones sold well across the whole country"
)
LSTM = presets.Model(presets.LSTM, 4, 500, 8, 8)
PRESET = replace(
    presets.PRESETS["smoke"],
    measurements=(presets.Measurement("size", LSTM, presets.CHEAPEST, 1, 2),),
)


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(presets.SIMILARITY_CHECKPOINT)


@pytest.fixture(scope="module")
def perturber():
    return perturb.Perturber(CPU)


@pytest.fixture(scope="module")
def tasks(news):
    return load_tasks([], [str(news)], [])


def run(tasks, folder, preset=PRESET):
    with closing(Store(folder)) as store:
        return study.Study(preset, tasks, store, CPU).run()


def command(*arguments, **environment):
    call = [sys.executable, "-m", "xaibench", "reproduce", "text-stability", *map(str, arguments)]
    return subprocess.run(call, capture_output=True, text=True, env=os.environ | environment)


def test_a_pair_is_cut_by_words_and_markers_in_a_text_stay_text(tokenizer):
    (pair,) = encode(tokenizer, [("Xylophones are loud today", "[SEP] more")], max_words=6)
    assert pair.text == "Xylophones are loud [SEP]"
    assert tokenizer.decode(pair.ids) == "[CLS] xylophones are loud [SEP] [ sep ] [SEP]"
    assert pair.words == [-1, 0, 0, 0, 0, 1, 2, -1, 3, 4, 5, -1]
    assert pair.types == [0] * 8 + [1] * 4


def test_a_pair_may_have_an_empty_part(tokenizer):
    first, second = encode(tokenizer, [("", "two words"), ("two words", "")], max_words=6)
    assert (first.words, first.types) == ([-1, -1, 0, 1, -1], [0, 0, 1, 1, 1])
    assert (second.words, second.types) == ([-1, 0, 1, -1, -1], [0, 0, 0, 0, 1])


def test_a_tenth_of_the_words_are_swapped_for_neighbours(tokenizer, perturber):
    (text,) = encode(tokenizer, [(SENTENCE,)], max_words=20)
    perturbed = perturber.perturb(text, 10, seed=0)
    assert len(perturbed) == 10
    for ids, similarity in perturbed.items():
        swaps = [(old, new) for old, new in zip(text.ids, ids, strict=True) if old != new]
        assert len(swaps) == 2
        assert "xylophones" in tokenizer.decode(ids)
        assert 0.9 <= similarity < 1
    assert "companies" in tokenizer.decode(perturber.neighbours(tokenizer.vocab["company"]))


def test_the_similarity_check_rejects_perturbations(tokenizer, perturber, monkeypatch):
    (text,) = encode(tokenizer, [(SENTENCE,)], max_words=20)
    floor = sorted(perturber.perturb(text, 10, seed=0).values())[4]
    monkeypatch.setattr(perturb, "MIN_SIMILARITY", floor)
    assert min(perturber.perturb(text, 10, seed=0).values()) >= floor
    monkeypatch.setattr(perturb, "MIN_SIMILARITY", 0.9999)
    assert perturber.perturb(text, 10, seed=0) == {}


def test_scrambled_text_is_more_perplexing():
    model = perturb.LanguageModel(PRESET.language_model, CPU)
    assert model.perplexity(" ".join(sorted(SENTENCE.split()))) > 5 * model.perplexity(SENTENCE)


def test_a_stopped_run_resumes_to_the_same_results(tasks, tmp_path, monkeypatch):
    expected = run(tasks, tmp_path / "whole").results
    real, calls = study.attribute, []

    def stop_in_the_third_explanation(*arguments):
        calls.append(arguments)
        if len(calls) == 23:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(study, "attribute", stop_in_the_third_explanation)
    with pytest.raises(KeyboardInterrupt):
        run(tasks, tmp_path / "stopped")
    monkeypatch.delattr(study, "train")
    pd.testing.assert_frame_equal(run(tasks, tmp_path / "stopped").results, expected)
    assert len(calls) == 23 + 4 * 11
    assert [path.name for path in (tmp_path / "stopped").iterdir()] == ["work.sqlite"]


def test_a_folder_never_mixes_runs(tasks, tmp_path):
    task = tasks["ag-news"]
    with closing(Store(tmp_path)) as store:
        study.Study(PRESET, tasks, store, CPU)
        with pytest.raises(InputError, match="another preset"):
            study.Study(presets.PRESETS["small"], tasks, store, CPU)
        with pytest.raises(InputError, match="another data set for ag-news"):
            study.Study(PRESET, {"ag-news": replace(task, train=task.train[1:])}, store, CPU)


def test_a_folder_of_format_1_keeps_all_but_its_work_on_pairs(tmp_path):
    def keys(task):
        model = ("tiny BERT", 1, 9000, 0, 0, "folder/mnli", "dense", task, 0)
        return [("text", task, 0), ("model", *model), ("explanation", *model, "LIME", 100, 0)]

    with closing(Store(tmp_path)) as store:
        for key in keys("sst2") + keys("mnli"):
            store.keep(key, lambda: "old")
        store.database.execute("UPDATE work SET value = 1 WHERE key LIKE '%format version%'")
    (tmp_path / "weights-1f.pt").touch()
    with closing(Store(tmp_path)) as store:
        kept = [store.keep(key, lambda: "new") for key in keys("sst2") + keys("mnli")]
        assert kept == ["old"] * 3 + ["new"] * 3
    assert not (tmp_path / "weights-1f.pt").exists()
    with closing(Store(tmp_path)) as store:
        assert store.get("text", "mnli", 0) == "new"


def test_a_model_that_only_guesses_is_not_explained(tasks, tmp_path):
    task = tasks["ag-news"]
    blind = replace(task, train=[example._replace(label="world") for example in task.train])
    with pytest.raises(InputError, match="better than guessing"):
        run({"ag-news": blind}, tmp_path)


def test_a_missing_sparse_model_is_an_error_only_if_the_user_named_it(tasks, tmp_path, monkeypatch):
    absent = str(tmp_path / "absent")
    model = presets.Model(presets.DISTILBERT, 1, 9, checkpoint=absent)
    preset = replace(
        PRESET, measurements=(*PRESET.measurements, replace(PRESET.measurements[0], model=model))
    )
    with pytest.raises(InputError, match="Cannot load the model"):
        run(tasks, tmp_path, preset)
    monkeypatch.setattr(study, "SPARSE_CHECKPOINT", absent)
    assert "Pretrained sparsity is left out" in run(tasks, tmp_path, preset).notes[0]


def test_a_dense_model_cannot_stand_in_for_the_sparse_one(tasks, tmp_path):
    tiny = presets.CHECKPOINTS[presets.TINY_BERT]
    model = presets.Model(presets.DISTILBERT, 1, 9, checkpoint=tiny)
    preset = replace(
        PRESET, measurements=(presets.Measurement("sparsity", model, presets.CHEAPEST, 1, 1),)
    )
    with pytest.raises(InputError, match="is not sparse: 0% of its weights"):
        run(tasks, tmp_path, preset.with_sparse_model(tiny))


def test_the_command_runs_all_five_experiments(news, tmp_path):
    done = command("--preset", "smoke", "--data", news, "--out", tmp_path, "--texts", 2)
    assert done.returncode == 0, done.stderr
    assert "not tested" in done.stdout
    results = pd.read_csv(tmp_path / "results.csv")
    experiments = {"settings", "size", "perplexity", "sparsity", "agreement"}
    assert (
        set(results["experiment"]) == {path.stem for path in tmp_path.glob("*.png")} == experiments
    )
    assert set(results["kind"]) == {"2-layer", "LSTM", "tiny BERT"}
    assert results["stability"].between(0, 1).all()
    assert results["stability"].mean() > results["chance"].mean() + 0.1
    judged = pd.read_csv(tmp_path / "findings.csv")
    assert set(judged.loc[judged["paper"].str.contains("Pretrained"), "verdict"]) == {"not tested"}


def test_without_the_hub_the_command_asks_for_a_file(tmp_path):
    done = command("--out", tmp_path, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path))
    assert done.returncode == 2
    assert "--data ag-news=FILE" in done.stderr
