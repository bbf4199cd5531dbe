"""The default from end to end, with the real models, and with a machine that lacks them."""

import json
import os
import shlex
import socket
import subprocess
import sys
from itertools import product
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureWarning,
    DataFile,
    InputError,
    evaluate,
    load,
    score_contexts,
)
from contextures.contexts import Linear
from contextures.encoders import large_piles
from contextures.neural import Neural
from contextures.pretrained import fetching
from contextures.pretrained.catalogue import ENGLISH, PHOTOS
from contextures.runtime.advice import passages
from contextures.workflows import fill_file, fit_file

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("auto")]

QUICK = ["--context", "linear"]
THINGS = {
    "animal": ["dog", "cat", "horse", "rabbit", "goat", "sheep", "lion", "tiger"],
    "vehicle": ["truck", "car", "bus", "tractor", "van", "motorbike", "taxi", "train"],
}
FRAMES = ["I saw a {} today", "there is a {} outside", "look at that {}", "whose {} is this"]
#: No n-gram of these nouns tells their class.
UNSEEN = {"I saw a zebra today": "animal", "I saw a jeep today": "vehicle"}
UNSEEN |= {"look at that puppy": "animal", "look at that scooter": "vehicle"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def notes():
    rows = [
        (frame.format(thing), kind)
        for kind, things in THINGS.items()
        for thing, frame in product(things, FRAMES)
    ]
    frame = pd.DataFrame(rows, columns=["note", "kind"]).sample(frac=1, random_state=0)
    frame = frame.reset_index(drop=True).assign(segment=["a", "b"] * (len(frame) // 2))
    frame.loc[40:, "kind"] = None
    frame.to_csv("notes.csv", index=False)
    pd.DataFrame({"note": list(UNSEEN), "segment": "a"}).to_csv("new.csv", index=False)
    return frame


def shapes(n_images, seed=0):
    """Discs and crosses in any colour and place, which pixels cannot tell apart."""
    rng, images = np.random.default_rng(seed), []
    for at in range(n_images):
        image = Image.new("RGB", (48, 48), tuple(rng.integers(0, 110, 3).tolist()))
        (x, y), colour = rng.integers(6, 22, 2).tolist(), tuple(rng.integers(150, 256, 3).tolist())
        draw = ImageDraw.Draw(image)
        if at % 2:
            draw.ellipse((x, y, x + 20, y + 20), colour)
        else:
            draw.line((x, y, x + 20, y + 20), colour, 3)
            draw.line((x + 20, y, x, y + 20), colour, 3)
        images.append(np.asarray(image))
    return np.array(images), np.array(["cross", "disc"] * (n_images // 2), object)


@pytest.fixture
def photos():
    for at, (image, kind) in enumerate(zip(*shapes(12), strict=True)):
        Path("photos", kind).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"photos/{kind}/{at:02}.png")
    return "photos"


@pytest.fixture
def go_offline(tmp_path, monkeypatch):
    """Takes the network away, with every copy of a model and every vector made so far."""

    def go():
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
        monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")

    return go


def in_new_process(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def first_screen(run):
    return Path(run, "report.html").read_text(encoding="utf-8").partition("How good is it?")[0]


def commands_in(message):
    return [shlex.split(line)[1:] for line, is_to_copy in passages(message) if is_to_copy]


def test_a_fit_knows_unseen_words_and_says_what_it_rests_on(cli, notes):
    printed = cli("fit", "notes.csv", "--target", "kind", *QUICK, "--out", "run").out
    basis = f"rests on “note”, through the pretrained model {ENGLISH.name}; and on “segment”."
    assert basis in " ".join(printed.split()) and basis in first_screen("run")
    assert load("run").pretrained == "auto"
    cli("predict", "run", "new.csv", "-o", "p.csv")
    assert pd.read_csv("p.csv")["prediction"].tolist() == list(UNSEEN.values())


def test_without_torch_texts_and_photos_are_fitted_and_a_carried_model_needs_no_network(
    notes, photos
):
    Path("blocked/torch").mkdir(parents=True)
    Path("blocked/torch/__init__.py").write_text("raise ModuleNotFoundError('no torch')")

    def run_all(*commands, **environment):
        start = "import sys; sys.path.insert(0, 'blocked'); from contextures.cli import main"
        runs = [f"assert main({command.split()}) == 0" for command in commands]
        in_new_process("\n".join([start, *runs]), **environment)

    run_all(
        "fit notes.csv --target kind --context linear --carry-model --out texts",
        "fit photos --context linear --dim 2 --out images",
    )
    assert json.loads(Path("images/summary.json").read_text())["columns"][0]["model"] == PHOTOS.name
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "empty", "CONTEXTURES_CACHE_SIZE": "0"}
    run_all("predict texts new.csv -o p.csv", **offline)
    assert pd.read_csv("p.csv")["prediction"].tolist() == list(UNSEEN.values())


def test_tables_and_digits_import_none_of_the_runtime():
    program = """
import sys
import pandas as pd
from sklearn.datasets import load_digits
from contextures import ContextEncoder
ContextEncoder(n_components=2).fit(load_digits().images[:60])
ContextEncoder(n_components=2).fit(pd.DataFrame({"n": range(60), "city": ["Oslo", "Rome"] * 30}))
assert not {"onnxruntime", "huggingface_hub", "tokenizers"} & set(sys.modules)
"""
    in_new_process(program)


def test_only_a_model_that_can_be_carried_is_fitted(cli):
    flags = ["--target", "kind", "--model", "maker/other", "--carry-model", "--out", "run"]
    assert "can carry only" in cli("fit", "not even read.csv", *flags, status=2).err


def test_offline_texts_go_on_as_without_a_model_and_say_so(cli, notes, go_offline):
    go_offline()
    done = cli("fit", "notes.csv", "--target", "kind", *QUICK, "--out", "run")
    for text in (" ".join(done.out.split()), first_screen("run")):
        assert "“note”, by its n-grams alone, since its pretrained model could not be" in text
    before = load("run").predict_proba(notes)
    (command,) = commands_in(done.err)
    assert "Warning" not in cli(*command).err
    np.testing.assert_array_equal(load("run").predict_proba(notes), before)


def test_the_report_of_photos_speaks_of_vectors_and_names_no_column(cli, photos):
    printed = cli("fit", photos, "--target", "folder", *QUICK, "--out", "run").out
    printed = " ".join(printed.split())
    assert f"reads each row through the pretrained model {PHOTOS.name}" in printed
    assert "boosted trees on the pretrained vectors?" in printed


def test_offline_photos_stop_and_the_cure_works(cli, photos, go_offline):
    go_offline()
    typed = ["fit", photos, *QUICK, "--dim", "2", "--out", "run"]
    again, on_pixels = commands_in(cli(*typed, status=2).err)
    assert again == typed and not Path("run").exists()
    cli(*on_pixels)
    assert load("run").n_features_in_ == 48 * 48 * 3
    with pytest.raises(InputError, match=r"set_params\(pretrained='none'\)"):
        ContextEncoder().fit(shapes(6)[0])


def test_fine_tuning_photos_stops_and_offers_a_network_of_their_pixels(cli, photos, monkeypatch):
    solve, brief = Neural.solve, {"steps": 2, "batch_size": 8}
    monkeypatch.setattr(Neural, "solve", lambda own, *work: solve(own.set_params(**brief), *work))
    monkeypatch.setattr("contextures.neural.fine_tuning.MOST_STEPS", 1)
    for at, (image, kind) in enumerate(zip(*shapes(24), strict=True)):  # enough for folds
        Image.fromarray(image).resize((16, 16)).save(f"{photos}/{kind}/{at:02}.png")
    refusal = cli("fit", photos, "--target", "folder", "--fine-tune", "--out", "run", status=2).err
    assert "photos and recordings are not fine-tuned" in refusal
    on_pixels, _ = commands_in(refusal)
    cli(*on_pixels, "--dim", "2")
    model = load("run")
    assert model.n_features_in_ == 16 * 16 * 3
    assert any(each["part"].startswith("fine-tuned network") for each in model.mix_)


def test_a_saved_model_without_its_pretrained_part_names_the_cure(cli, notes, go_offline):
    ContextureClassifier([Linear()]).fit(notes[["note"]], notes["kind"]).save("run")
    go_offline()
    assert "--carry-model" in cli("predict", "run", "new.csv", "-o", "p.csv", status=2).err
    with pytest.raises(InputError, match="carry_model=True"):
        load("run").predict(list(UNSEEN))


def test_a_silent_hub_is_waited_for_once(notes, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(fetching, "_SECONDS_TO_ANSWER", 0.3)
        monkeypatch.setattr(fetching, "_SECONDS_OF_A_WAIT", 0.2)
        both = pd.DataFrame(
            {"en": notes["note"], "de": "das ist nicht so: " + notes.index.map(str)}
        )
        with pytest.warns(ContextureWarning) as caught:
            ContextEncoder(Linear(), 2).fit(both)
        assert [each.message.column for each in caught] == ["en", "de"]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_encoders_take_the_default_too_and_none_is_the_way_back(notes):
    def models(encoder):
        return [each.get("model") for each in encoder.preparation_.decisions()]

    texts = notes["note"].tolist()
    two = pd.DataFrame({"title": texts[::-1], "body": texts})
    classifier = ContextureClassifier([Linear()], random_state=0).fit(two, notes["kind"])
    assert models(classifier) == [ENGLISH.name] * 2
    assert classifier.predict({"title": texts[0], "body": "I saw a zebra today"}) == ["animal"]
    assert models(ContextEncoder(Linear(), 2).fit(texts)) == [ENGLISH.name]
    assert models(evaluate(ContextEncoder(Linear(), 2), texts).model) == [ENGLISH.name]
    assert models(ContextEncoder(Linear(), 2, pretrained=None).fit(texts)) == [None]


def test_embed_and_score_need_no_option(cli, notes, photos):
    cli("embed", "notes.csv", "-o", "texts.npy")
    cli("embed", photos, "-o", "photos.npy")
    assert np.load("texts.npy").shape[0] == len(notes) and np.load("photos.npy").shape == (12, 384)
    flags = ["notes.csv", "--target", "kind", "--drop", "segment", *QUICK, "--json"]
    with_model, without = cli("score", *flags), cli("score", *flags, "--model", "none")
    assert with_model.json["contexts"] != without.json["contexts"]


def test_an_array_of_photos_is_learned_from_few_labels_and_saved():
    images, kinds = shapes(24)
    ContextureClassifier([Linear()], random_state=0).fit(images[:12], kinds[:12]).save("run")
    assert load("run").predict(images[12:]).tolist() == kinds[12:].tolist()


@pytest.mark.parametrize(
    ("writes", "reads", "id_flags"), [("none", "auto", []), ("auto", "none", ["--id", "path"])]
)
def test_a_sheet_joins_the_same_with_and_without_a_model(cli, photos, writes, reads, id_flags):
    Path("photos/cross/00 damaged.png").write_bytes(b"no image")
    cli("suggest", photos, *id_flags, "--model", writes, "-n", 8, "-o", "sheet.csv")
    sheet = pd.read_csv("sheet.csv", dtype=str)
    sheet.assign(label=sheet["path"].str.partition("/")[0]).to_csv("sheet.csv", index=False)
    flags = ["--labels", "sheet.csv", "--target", "label", *QUICK, "--out", "run"]
    cli("fit", photos, *id_flags, "--model", reads, *flags)
    joined = pd.read_csv("run/held-out.csv")
    assert sorted(joined["path"]) == sorted(sheet["path"])
    assert (joined["path"].str.partition("/")[0] == joined["label"]).all()


@pytest.fixture
def slow_model(monkeypatch):
    """So slow that of the notes without a label, only about ten are worth the time."""
    monkeypatch.setattr(large_piles, "_WORDS_A_SECOND", 0.16)
    monkeypatch.setattr(large_piles, "_FEWEST_ROWS", 30)


def test_a_fit_on_a_part_of_the_pile_names_rows_by_their_own_positions(cli, notes, slow_model):
    notes = notes[::-1].reset_index(drop=True)
    notes.to_csv("notes.csv", index=False)
    done = cli("fit", "notes.csv", "--target", "kind", *QUICK, "--out", "run", "--json")
    assert (done.json["rows"], done.json["labelled"]) == (64, 40) and done.json["rows_used"] < 54
    with pytest.warns(ContextureWarning, match="with all the labels"):
        result = evaluate(ContextureClassifier([Linear()], random_state=0), notes, "kind")
    for held_out in (pd.read_csv("run/held-out.csv"), result.held_out):
        assert held_out["row"].tolist() == list(range(24, 64))
        assert held_out["label"].tolist() == notes["kind"][24:].tolist()
    with pytest.warns(ContextureWarning, match="with all the labels"):
        ranking = score_contexts(notes["note"], [Linear()], notes["kind"], groups=notes.index // 2)
    assert ranking.rows_used < 54


def test_the_filled_file_has_the_rows_and_labels_that_the_fit_left_out(cli, notes, slow_model):
    notes = notes[::-1].reset_index(drop=True)
    notes.to_csv("notes.csv", index=False)
    flags = ["--target", "kind", *QUICK, "--time-limit", 100, "--out", "run", "--json"]
    done = cli("fit", "notes.csv", *flags, "--fill", "filled.csv").json
    assert (done["rows_used"], done["filled"]["given"], done["filled"]["predicted"]) == (30, 40, 24)
    filled = pd.read_csv("filled.csv")
    assert filled[["note", "kind"]][24:].equals(pd.read_csv("notes.csv")[["note", "kind"]][24:])
    assert filled["kind"][:24].tolist() == load("run").predict(notes[:24]).tolist()


def test_the_filled_file_leaves_a_missing_photo_empty(photos):
    paths = sorted(Path(photos).rglob("*.png"))[2:-2]
    kinds = [None, *(path.parent.name for path in paths[1:]), None]
    pd.DataFrame({"photo": [*paths, "gone.png"], "kind": kinds}).to_csv("list.csv", index=False)
    fill_file(fit_file(DataFile("list.csv", files="photo"), "kind"), "filled.csv")
    sources = pd.read_csv("filled.csv")["source"].fillna("")
    assert sources.tolist() == ["model", *["label"] * 7, ""]


def test_shares_are_of_the_rows_that_the_fit_left_out_too(cli, notes, slow_model):
    notes = notes.assign(desk=np.where(notes.index < 40, "early", "late"))
    notes.to_csv("notes.csv", index=False)
    flags = ["--target", "kind", "--drop", "desk", "--by", "desk", "--time-limit", 100]
    done = cli("fit", "notes.csv", *flags, *QUICK, "--out", "run", "--json").json
    assert done["rows_used"] == 30
    assert [each["rows"] for each in done["counting"]["segments"]] == [40, 24]
    early = {each["class"]: each["low"] for each in done["shares"] if each["segment"] == "early"}
    assert early == pytest.approx(notes["kind"].value_counts(normalize=True).to_dict())


def test_a_time_limit_cuts_the_labels_too_and_the_advice_lifts_it(cli, notes, slow_model):
    flags = ["--target", "kind", *QUICK, "--time-limit", 100, "--out", "run", "--json"]
    cut = cli("fit", "notes.csv", *flags).json
    assert (cut["labelled"], cut["labels_used"], cut["rows_used"]) == (40, 30, 30)
    (command,) = commands_in(cut["notes"][0])
    assert cli(*command).json["rows_used"] == 64
