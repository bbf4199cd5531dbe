import numpy as np
import pandas as pd
import pytest
from PIL import Image

from contextures import (
    ContextEncoder,
    ContextureWarning,
    InputError,
    check_context,
    load,
    parse_spec,
)
from contextures.core.sample import Sample
from contextures.data.files.folders import files_in, with_suffix
from contextures.data.images.reading import IMAGE_SUFFIXES, read_images
from contextures.encoders.specs import IMAGE_CONTEXTS
from contextures.neural import Blur, Colour, Crop, Flip, Greyscale, Neural, PatchMask

IMAGES = np.random.default_rng(0).random((60, 8, 12, 3)).astype(np.float32)


def views(context, images=IMAGES):
    sample = Sample.of(images.reshape(len(images), -1), image_shape=images.shape[1:])
    return context.corruption(sample)(sample.rows, np.random.default_rng(0)).reshape(images.shape)


@pytest.mark.parametrize(
    "context", [Crop(0), Flip(0), Colour(0), Greyscale(0), Blur(0), PatchMask(0)], ids=repr
)
def test_strength_zero_changes_nothing_and_the_default_does(context):
    np.testing.assert_allclose(views(context), IMAGES, atol=1e-4)
    assert np.abs(views(type(context)()) - IMAGES).max() > 0.1
    assert type(parse_spec(context.spec_name)) is type(context)
    assert context.spec_name in IMAGE_CONTEXTS


@pytest.mark.slow
def test_each_augmentation_does_what_it_says():
    np.testing.assert_allclose(views(Flip(1)), IMAGES[:, :, ::-1], atol=1e-6)
    first = IMAGES.transpose(0, 3, 1, 2)
    np.testing.assert_allclose(views(Flip(1), first), first[..., ::-1], atol=1e-6)
    assert np.ptp(views(Greyscale(1)), axis=3).max() < 1e-6
    assert (np.abs(views(PatchMask(0.25)) - IMAGES) > 1e-5).mean() == pytest.approx(0.25, abs=0.06)
    ramps = (
        np.broadcast_to(np.linspace(0, 1, 12), (300, 8, 12)) + 1e-6 * np.arange(300)[:, None, None]
    )
    widths = np.ptp(views(Crop(0.75), ramps), axis=(1, 2))
    assert 0.4 < widths.min() < 0.55 and widths.max() > 0.95
    with pytest.raises(InputError, match="needs images"):
        ContextEncoder(Crop()).fit(IMAGES.reshape(60, -1))
    check_context(Blur(), IMAGES)


@pytest.mark.slow
@pytest.mark.parametrize("network", ["lenet", "resnet", "resnet18", "vit"])
def test_image_networks_embed_each_image_by_itself(network, tmp_path):
    solver = Neural(network, steps=6, batch_size=16)
    encoder = ContextEncoder(Crop(), 4, solver=solver, random_state=0)
    Z = encoder.fit_transform(IMAGES)
    encoder.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").transform(IMAGES[5:6]), Z[5:6], atol=1e-5)


def test_mixed_depths_and_a_corrupt_file(tmp_path):
    grey = np.arange(0, 256, 4, dtype=np.uint8).reshape(8, 8)
    Image.fromarray(grey).save(tmp_path / "a.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "b.png")
    (tmp_path / "c.png").write_bytes((tmp_path / "a.png").read_bytes()[:50])
    Image.fromarray(grey).convert("RGBA").save(tmp_path / "d.PNG")
    Image.new("RGBA", (20, 20), (9, 9, 9, 0)).save(tmp_path / "e.png")
    with pytest.warns(ContextureWarning, match="Skipped 1 .* 'c.png'"):
        images, names = read_images(tmp_path, with_suffix(files_in(tmp_path), IMAGE_SUFFIXES), None)
    assert names == ["a.png", "b.png", "d.PNG", "e.png"] and images.shape == (4, 8, 8, 3)
    assert (images[:3] == grey[:, :, None]).all() and (images[3] == 255).all()


@pytest.fixture(scope="module")
def coloured(tmp_path_factory):
    """Textures whose class is their colour, at equal brightness."""
    folder, rng = tmp_path_factory.mktemp("coloured"), np.random.default_rng(0)
    for name, tint in (("red", [0.04, -0.0204, 0]), ("green", [-0.04, 0.0204, 0])):
        (folder / name).mkdir()
        for i in range(100):
            texture = rng.uniform(0.2, 0.8, (4, 4, 1)).repeat(2, axis=0).repeat(2, axis=1)
            Image.fromarray((255 * (texture + 3 * np.array(tint))).astype(np.uint8)).save(
                folder / name / f"{i}.png"
            )
    return folder


@pytest.mark.slow
def test_labels_veto_the_context_that_erases_the_class(coloured, cli):
    options = [
        "--target",
        "folder",
        "--network",
        "mlp:width=8,depth=1",
        "--steps",
        150,
        "--batch-size",
        64,
    ]
    found = cli(
        "score",
        coloured,
        "--context",
        "colour:amount=1",
        "--context",
        "greyscale:rate=0.7",
        "--sweep",
        "flip",
        "--json",
        *options,
    ).json
    by_name = {row["context"]: row for row in found["contexts"]}
    assert len(by_name) == 5 and by_name["greyscale:rate=0.7"]["vetoed"]
    assert not by_name[found["recommended"]]["vetoed"]


@pytest.mark.slow
def test_fit_and_predict_on_a_folder(coloured, cli, tmp_path):
    run = tmp_path / "run"
    options = [
        "--target",
        "folder",
        "--context",
        "crop",
        "--network",
        "lenet:width=4",
        "--steps",
        12,
        "--dim",
        4,
    ]
    assert "no checkpoint" in cli("fit", coloured, *options, "--out", run, "--resume", status=2).err
    training = cli("fit", coloured, *options, "--out", run, "--json").json["training"]
    assert (
        training["untrained_probe_error"] > 0
        and training["next_step"] in (run / "report.html").read_text()
    )
    assert list(tmp_path.iterdir()) == [run]
    cli("predict", run, coloured, "-o", tmp_path / "p.csv")
    found = pd.read_csv(tmp_path / "p.csv")
    assert len(found) == 200 and (found["path"].str.split("/").str[0] == found["prediction"]).all()


@pytest.mark.slow
def test_a_collapse_fails_the_command_but_keeps_the_run(cli, rng, tmp_path):
    np.save(tmp_path / "X.npy", rng.normal(size=(200, 3)))
    options = [
        "--context",
        "noise",
        "--network",
        "mlp:width=32",
        "--objective",
        "vicreg:variance=0",
        "--steps",
        300,
    ]
    assert (
        "collapsed"
        in cli(
            "fit", tmp_path / "X.npy", *options, "--dim", 2, "--out", tmp_path / "run", status=1
        ).err
    )
    assert load(tmp_path / "run").training_["status"] == "collapsed"
