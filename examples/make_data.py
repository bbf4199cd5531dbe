"""Writes the input of a tutorial into the working folder.

With --data it is full size, and built from the public data sets of the benchmarks. Without, it is
small, and built from what scikit-learn bundles or from tones. Papers, IDs, dates, postcodes,
colours and links are made up either way.
"""

import argparse
import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import resample_poly
from sklearn.datasets import load_breast_cancer, load_digits

from contextures.diagnostics.composition import coloured_digits

NOTES = ["leave at the door", "please call first", "gift wrap for a birthday", "café on the corner"]
GOODS = ["The kettle", "My boots", "This lamp", "Our tent", "The blue rug", "A desk chair"]
COMMENTS = {
    "price": ["far too expensive", "not worth the money", "cheaper elsewhere", "costs too much"],
    "delivery": ["came a week late", "the parcel was torn", "left in the rain", "never arrived"],
    "praise": ["just what I wanted", "very well made", "I would buy it again", "looks lovely"],
}
COLOURS = np.array(["red", "yellow", "green", "cyan", "blue", "pink"])


def digits(data, rng):
    """The same digits as a table and as pictures, with their labels kept apart."""
    bundled = load_digits(as_frame=True)
    bundled.data.astype(int).to_csv("digits.csv", index=False)
    np.save("digits.npy", (255 - 255 / 16 * bundled.images).astype(np.uint8))
    bundled.target.rename("digit").to_csv("digits-truth.csv", index=False)


def comments(data, rng):
    """Made-up comments, with their topics kept apart. The north complains of the price most."""
    n, topics = 3000, np.array(list(COMMENTS))
    regions = rng.choice(["north", "south", "west", "islands"], n, p=[0.35, 0.35, 0.28, 0.02])
    usual = rng.choice(topics, n, p=[0.12, 0.3, 0.58])
    topic = np.where((regions == "north") & (rng.random(n) < 0.35), "price", usual)
    texts = [
        f"{rng.choice(GOODS)} from order {rng.integers(10_000)}: {rng.choice(COMMENTS[each])}"
        for each in np.where(rng.random(n) < 0.08, rng.choice(topics, n), topic)  # some mislead
    ]
    pd.DataFrame({"region": regions, "comment": texts}).to_csv("comments.csv", index=False)
    pd.DataFrame({"topic": topic}).to_csv("comments-truth.csv", index=False)


def papers(data, rng):
    """A search's 1,200 records, of which 60 are on reminders for doctors, and others nearly are."""
    doctors = ["doctors", "physicians", "prescribers", "clinics", "prescriptions"]
    reminders = ["reminders", "alerts", "prompts", "pop-ups", "checklists"]
    others = ["pupils", "drivers", "shoppers", "farmers", "parents", "voters", "schools", "roads"]
    measures = ["fines", "bonuses", "lectures", "audits", "prices", "bans", "taxes", "rankings"]
    outcomes = ["costs", "errors", "waiting times", "satisfaction", "uptake", "safety"]
    topics = [(doctors, reminders), (others, reminders), (doctors, measures), (others, measures)]
    topic_of = rng.permutation(np.repeat(range(4), [60, 90, 90, 960]))
    is_relevant = topic_of == 0
    records = []
    for topic in topic_of:
        who, what, outcome = (
            rng.choice(each, 3, replace=False) for each in (*topics[topic], outcomes)
        )
        records.append(
            f"TY  - JOUR\nTI  - The effect of {what[0]} for {who[0]} on {outcome[0]}\n"
            f"AB  - We compared {what[0]} with {what[1]} and {what[2]}, for {who[0]}, {who[1]} and "
            f"{who[2]}. The trial measured {outcome[0]} and {outcome[1]}.\n"
            f"PY  - {rng.integers(1995, 2025)}\nER  - \n\n"
        )
    Path("papers.ris").write_text("".join(records))
    truth = pd.DataFrame({"include": np.where(is_relevant, "yes", "no")})
    truth.to_csv("papers-truth.csv", index=False)


def export(data, rng):
    """Customers are rows of the adult census table, and 9% of them have its high income."""
    if data:
        people, n = pd.read_csv(data / "tabular" / "adult.csv.gz"), 180_000
        positive = people.pop("target").str.contains(">").to_numpy()
        notes = pd.read_csv(data / "text" / "sst2_train.tsv", sep="\t", quoting=3)["text"]
    else:
        people, y = load_breast_cancer(return_X_y=True, as_frame=True)
        people, positive, n = people.iloc[:, :5], (y == 0).to_numpy(), 600
        notes = [f"{note} {i}" for note in NOTES for i in range(50)]
    chances = np.where(positive, 0.09 / positive.sum(), 0.91 / (~positive).sum())
    postcodes = rng.integers(1000, 99_999, len(people))

    def month(n, first_id, start, days, channels):
        who = rng.choice(len(people), n, p=chances)
        dates = pd.Timestamp(start) + pd.to_timedelta(rng.integers(days, size=n), "D")
        own = {
            "order": [f"{first_id + i:07}" for i in range(n)],
            "customer": [f"K{i:05}" for i in who],
            "postcode": [f"{code:05}" for code in postcodes[who]],
            "date": dates.strftime("%d.%m.%Y"),
            "amount": np.where(rng.random(n) < 0.05, np.nan, rng.lognormal(4, 1, n).round(2)),
            "channel": rng.choice(channels, n),
            "note": np.where(rng.random(n) < 0.3, "", rng.choice(notes, n)),
        }
        return pd.DataFrame(own).join(people.iloc[who].reset_index(drop=True)), positive[who]

    def save(table, name):
        text = table.to_csv(sep=";", decimal=",", index=False, na_rep="N/A", lineterminator="\r\n")
        Path(name).write_bytes(f"Orders, all branches\r\n\r\n{text}".encode("cp1252", "replace"))

    orders, premium = month(n, 0, "2024-01-01", 700, ["shop", "web"])
    save(orders, "orders.csv")
    count = 400 if data else 100
    quotas = (premium, 9 * count // 100), (~premium, 91 * count // 100)
    known = rng.permutation(
        np.concatenate([rng.choice(np.flatnonzero(m), k, False) for m, k in quotas])
    )
    labels = {
        "order": orders["order"][known].astype(int),
        "premium": np.where(premium[known], "yes", "no"),
    }
    pd.DataFrame(labels).to_excel("labels.xlsx", index=False)
    later, premium = month(n // 20, n, "2025-12-01", 31, ["shop", "web", "app"])
    save(later[later.columns[::-1]], "next-month.csv")
    later[["order"]].assign(premium=premium).to_csv("next-month-truth.csv", index=False)


def catalogue(data, rng):
    """Items are coloured digits, and each "model" is a layer of random features of the pixels."""
    if data:
        archive, each = np.load(data / "images" / "mnist.npz"), 5700
        images, digits = archive["images"][:, 2:26:2, 2:26:2], archive["labels"]
    else:
        images, digits, each = load_digits().images, load_digits().target, 18
    images, items = coloured_digits(images, digits, 6, each)
    order, n = rng.permutation(len(items)), 200_000 if data else 600
    X, items = images[order].reshape(len(order), -1) / np.float32(255), items.iloc[order]
    items = pd.DataFrame(
        {"item": [f"A{i:06}" for i in range(len(X))], "kind": items["digit"].to_numpy()}
    ).assign(colour=COLOURS[items["colour"]])

    def model(rows, width):
        weights = rng.standard_normal((rows.shape[1], width), np.float32)
        return np.tanh((rows - rows.mean(axis=0)) @ weights * (3 / rows.shape[1] ** 0.5)).astype(
            "f2"
        )

    Z = model(X, 384)
    np.save("catalogue.npy", Z[:n])
    np.save("new-items.npy", Z[n:])
    np.save("teacher.npy", model(X.reshape(len(X), -1, 3).max(axis=2), 128)[:n])
    items[n:].to_csv("new-items-truth.csv", index=False)
    items, count = items[:n], 1500 if data else 90
    alike = np.argsort(items["kind"].to_numpy() + rng.random(n))  # bought together: mostly one kind
    source = rng.integers(n, size=3 * n)
    target = np.where(
        rng.random(3 * n) < 0.9,
        source + rng.integers(1, n // 100, 3 * n),
        rng.integers(n, size=3 * n),
    )
    ends = {"source": source, "target": target % n}
    pd.DataFrame({k: items["item"].to_numpy()[alike[v]] for k, v in ends.items()}).to_csv(
        "edges.csv", index=False
    )
    items.assign(kind=items["kind"].astype("Int64").where(items.index < count)).to_csv(
        "items.csv", index=False
    )


def recordings(data, rng):
    """Machines are the speakers of the spoken digits, and a recording's state is its digit."""
    import soundfile

    clips = []
    if data:
        with tarfile.open(data / "audio" / "fsdd.tar.gz") as archive:
            for member in (m for m in archive if m.name.endswith(".wav")):
                digit, speaker, _ = Path(member.name).stem.split("_")
                clips.append(
                    (
                        speaker,
                        digit,
                        soundfile.read(io.BytesIO(archive.extractfile(member).read()))[0],
                    )
                )
    else:
        for i in range(60):
            phase = 0.2 * (1 + i // 6 % 2) * np.arange(2000) * rng.uniform(0.95, 1.05)
            clips.append((i % 6, i // 6 % 2, 0.3 * np.sin(phase) + rng.normal(0, 0.02, 2000)))
    machines, rows = sorted({clip[0] for clip in clips}), []
    for i, (who, state, wave) in enumerate(clips):
        machine, rate = machines.index(who) + 1, int(rng.choice([8000, 16_000, 44_100]))
        path = Path(
            "recordings" if machine <= 4 else "new-machines",
            f"m{machine}",
            f"{i:04}.{('wav', 'flac')[i % 2]}",
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.8 * resample_poly(wave, rate, 8000), rate)
        rows.append({"path": path.as_posix(), "machine": f"m{machine}", "state": f"s{state}"})
    table = pd.DataFrame(rows).sample(frac=1, random_state=0)
    new = table["path"].str.startswith("new")
    table[new].to_csv("new-machines-truth.csv", index=False)
    table = table[~new].reset_index(drop=True)
    table.assign(state=table["state"][: 160 if data else 24]).to_csv("clips.csv", index=False)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (digits, comments, papers, export, catalogue, recordings)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("job", choices=jobs)
    arguments.add_argument("--data", type=Path, help="the folder of data sets")
    given = arguments.parse_args()
    jobs[given.job](given.data, np.random.default_rng(0))
