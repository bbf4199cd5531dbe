"""Which column gets which model. Nothing here is downloaded or embedded."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image

from contextures import DataFile, parse_spec
from contextures.contexts import Teacher
from contextures.data.columns.table import Table
from contextures.data.dataset import Wanted
from contextures.data.kinds import as_input
from contextures.encoders.auto_model import suitable_models
from contextures.encoders.large_piles import Allowance, affordable_part
from contextures.encoders.pretrained import input_with_embedders, with_embedders
from contextures.pretrained.catalogue import ENGLISH, MULTILINGUAL, PHOTOS
from contextures.runtime.budget import Budget
from contextures.runtime.notices import holding
from contextures.runtime.resources import using
from contextures.workflows.reading import open_source, read_dataset

pytestmark = pytest.mark.usefixtures("auto")

N_ROWS = 300
REVIEWS = "{the food|my parcel|the room} was {cold|late|lovely|broken} {again|today|on arrival} {N}"
GERMAN = "{das Essen|mein Paket|das Zimmer} war {kalt|nicht da|sehr gut} {heute|schon wieder} {N}"
FIRST, LAST = "{Anna|Omar|Wei|Lucy|Ivan|Rosa}", "{Smith|Okafor|Tanaka|Ruiz|Berg|Ali|Roy|van Dam}"

#: Each {} is one of its choices, and {N} is a number.
COLUMNS = {
    "reviews": (REVIEWS, ENGLISH),
    "titles": ("{The Fall|A History|Secrets} of {Rome|the Sea|Rain}, Part {N}", ENGLISH),
    "products": ("{Acme|Zenit} Wireless {Mouse|Headset} Pro Max {Black|Blue} {N}GB", ENGLISH),
    "queries": ("{cheap|red|kids} {running|leather} {shoes|boots} size {N}", ENGLISH),
    "code": ("{LINQ|Oracle|Qt} {de-dup|join} {os.path|en_US|std::map} fails, error {N}", ENGLISH),
    "tweets": ("@user{N} {lol|omg} {so tired|best day} 😂 #{día|mood} http://t.co/de", ENGLISH),
    "loanwords": ("we met {José|Zoë} at the café in {München|LA} for {N} hours", ENGLISH),
    "german": (GERMAN, MULTILINGUAL),
    "shouted": ("{DAS IST|ES WAR} {NICHT|SEHR} GUT UND SCHNELL GELIEFERT {N}", MULTILINGUAL),
    "spanish": ("{el pedido|la comida} {vino|estaba} {muy tarde|con retraso} {N}", MULTILINGUAL),
    "swahili": ("{chakula|huduma} {kilikuwa|ilikuwa} {kizuri|mbaya} sana {N}", MULTILINGUAL),
    "russian": ("{заказ|товар} пришёл {поздно|быстро|сломанным} {N}", MULTILINGUAL),
    "chinese": ("{送餐太慢了|味道很不错}，{下次还会再来|分量也太少了}{N}", MULTILINGUAL),
    "thai": ("{อาหารอร่อยมาก|ส่งของช้ามาก}{จะกลับมาอีก|ไม่ประทับใจเลย}{N}", MULTILINGUAL),
    "names": (f"{LAST}, {{Mr.|Mrs.|Dr.}} {FIRST} {FIRST}", None),
    "addresses": (f"{{N}} {LAST} {{Street|Road}}, {{Leeds|York}}", None),
    "payees": ("{TESCO STORES|SHELL FUEL|UBER TRIP} {N} {LONDON|LEEDS}", None),
    "codes": ("{AB|XK}-{N} {N} {q7|z9}/{N}", None),
    "genes": ("{A|C|G|T} {A|C|G|T} {A|C|G|T} {A|C|G|T} {A|C|G|T} {A|C|G|T}", None),
    "dates": ("{Monday|Friday}, {3|9|14|21|27} {March|June|May} {2021|2022|2023} 10:{15|45}", None),
    "categories": ("{very|not at all|somewhat} {happy with it|likely to return}", None),
    "links": ("https://example.org/{shop|help}/{N}.jpg", None),
}


def written(pattern, n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    pieces = pattern.replace("}", "{").split("{")

    def filled(at, piece):
        if at % 2 == 0:
            return piece
        return str(rng.integers(10_000)) if piece == "N" else rng.choice(piece.split("|"))

    return ["".join(filled(*each) for each in enumerate(pieces)) for _ in range(n_rows)]


def models_of(frame, **named):
    return suitable_models(Table(pd.DataFrame(frame)), **named)


@pytest.mark.parametrize("name", COLUMNS)
def test_each_kind_of_column_gets_its_model(name):
    pattern, model = COLUMNS[name]
    assert models_of({name: written(pattern)}).get(name) == model


def test_several_columns_get_a_model_each_unless_one_is_named(shop):
    frame = shop.assign(en=written(REVIEWS, len(shop)), de=written(GERMAN, len(shop)))
    assert models_of(shop) == {}
    assert models_of(frame) == {"en": ENGLISH, "de": MULTILINGUAL}
    assert models_of(frame, text="de") == {"de": MULTILINGUAL}
    assert suitable_models(Table(frame).with_kinds({"en": "category", "de": "dropped"})) == {}


@pytest.mark.parametrize(
    ("german_rows", "model"),
    [
        (slice(4000, None), MULTILINGUAL),
        (slice(1, None, 5), MULTILINGUAL),
        (slice(0, 100), ENGLISH),
    ],
    ids=["at the end", "every fifth", "a few at the start"],
)
def test_a_mixed_pile_is_judged_by_rows_from_all_over(german_rows, model):
    texts = np.tile(np.array(written(REVIEWS, 1000), object), 5)
    texts[german_rows] = written(GERMAN, len(texts[german_rows]))
    assert models_of({"text": texts}) == {"text": model}


def test_a_column_of_rare_comments_is_prose():
    cells = np.full(10_000, "", object)
    cells[::50] = written(REVIEWS, 200)
    assert models_of({"comment": cells}) == {"comment": ENGLISH}


def crops(side, n_images=12):
    photo = load_sample_image("china.jpg")
    return np.array([photo[150 : 150 + side, 30 * at : 30 * at + side] for at in range(n_images)])


def digits(side):
    images = (Image.fromarray(np.uint8(each * 15.9)) for each in load_digits().images[:12])
    return np.array([image.resize((side, side), Image.NEAREST) for image in images])


def save(images, folder):
    folder.mkdir()
    for at, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{at:02}.png")
    return folder


def names_of_models(rows):
    return [each.name for each in getattr(rows, "embedders", {}).values()]


@pytest.mark.parametrize(
    ("images", "are_photos"),
    [
        (lambda: crops(32), True),
        (lambda: crops(160)[..., 0], True),
        (lambda: crops(16), False),
        (lambda: digits(28), False),
        (lambda: np.stack([digits(48)] * 3, axis=-1), False),
        (lambda: 255 - digits(128), False),
    ],
    ids=["small photos", "grey photos", "icons", "digits", "digits in RGB", "large digits"],
)
def test_photos_get_their_model_in_every_form_and_digits_in_none(images, are_photos, tmp_path):
    images = images()
    expected = [PHOTOS.name] if are_photos else []
    folder = save(images, tmp_path / "images")
    np.save(tmp_path / "images.npy", images)
    paths = pd.DataFrame({"where": [f"images/{at:02}.png" for at in range(len(images))]})
    paths.assign(n=1).to_csv(tmp_path / "paths.csv", index=False)
    for path in (folder, tmp_path / "images.npy", tmp_path / "paths.csv"):
        assert names_of_models(read_dataset(open_source(DataFile(path)), Wanted()).X) == expected
    assert names_of_models(input_with_embedders(as_input(images), "auto").rows) == expected


def test_arrays_that_hold_no_pixels_keep_their_values(rng):
    for X in (rng.normal(size=(9, 40, 40, 3)), rng.random((9, 100, 80)), rng.random((9, 128, 6))):
        assert names_of_models(input_with_embedders(as_input(X), "auto").rows) == []


@pytest.mark.parametrize(
    ("options", "spec", "solver"),
    [
        ({"model": None}, None, "auto"),
        ({"model": "none"}, None, "auto"),
        ({"image_size": 20}, None, "auto"),
        ({}, "mask", "auto"),
        ({}, "masked_rbf", "auto"),
        ({}, "convex(noise,linear)", "auto"),
        pytest.param({}, "compose(crop,flip)", "auto", marks=pytest.mark.slow),
        pytest.param({}, None, "neural", marks=pytest.mark.slow),
    ],
)
def test_auto_steps_aside_where_pixels_are_asked_for(options, spec, solver, tmp_path):
    data = DataFile(save(crops(40), tmp_path / "photos"), **options)
    source = open_source(data, [parse_spec(spec)] if spec else [], solver)
    side = options.get("image_size", 40)
    assert read_dataset(source, Wanted()).X.shape == (12, side, side, 3)


@pytest.mark.parametrize(("spec", "n_models"), [("mask_words", 0), ("future", 0), ("neighbors", 1)])
def test_auto_steps_aside_where_words_are_asked_for(spec, n_models):
    data = input_with_embedders(as_input(written(REVIEWS)), "auto", [parse_spec(spec)])
    assert len(names_of_models(data.rows)) == n_models


@pytest.fixture(scope="module")
def pile():
    """Texts of 1,000 words, of which one core reads five a second."""
    return pd.DataFrame({"text": [f"{row} " + "it was so " * 333 for row in range(3000)]})


def drawn_from(pile, time_limit, is_labelled, is_random=None, contexts=None, memory="1GB"):
    table = with_embedders(Table(pile), "auto")
    with holding() as notices, using(1, memory):
        allowance = Allowance(Budget.of(time_limit), contexts)
        part = affordable_part(table, allowance, is_labelled, is_random)
    assert len(notices) == (part.drawn is not None)
    return part.frame.index.to_numpy()


def test_without_a_limit_a_large_pile_keeps_its_labels_and_five_minutes_of_the_rest(pile):
    is_labelled = np.arange(len(pile)) % 10 == 3
    rows = drawn_from(pile, None, is_labelled)
    assert is_labelled[rows].sum() == 300 and len(rows) == 300 + 5 * 300
    assert np.mean(rows) == pytest.approx(len(pile) / 2, rel=0.05)
    assert len(drawn_from(pile, None, np.ones(len(pile), bool))) == len(pile)


def test_under_a_limit_the_rows_that_test_the_model_are_the_last_to_go(pile):
    is_labelled, is_random = np.arange(len(pile)) < 1000, np.arange(len(pile)) % 30 == 0
    rows = drawn_from(pile, 200, is_labelled, is_random)
    assert len(rows) == 400 and is_random[rows].sum() == 100
    assert (is_labelled | is_random)[rows].all()


def test_memory_bounds_the_rows_too_but_a_context_with_data_for_each_row_keeps_all(pile, caplog):
    are_labelled = np.ones(len(pile), bool)
    assert len(drawn_from(pile, None, are_labelled, memory=2e7)) == 1000
    assert not caplog.text
    assert len(drawn_from(pile, None, are_labelled)) == len(pile)
    assert "about 10 minutes for 3,000 rows" in caplog.text
    teacher = Teacher(np.zeros((len(pile), 1)))
    assert len(drawn_from(pile, 1, are_labelled, contexts=[teacher])) == len(pile)
