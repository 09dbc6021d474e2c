"""Made-up stand-ins for all that fastai's course downloads: its data sets, and its pretrained weights and vectors.

Each function fills the folder that a notebook runs in. They have the layout and the columns of the real files.
"""

import json
import pickle
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
import spacy
import torch
import torchvision
from PIL import Image

WORDS = "the a film plot actor was is not very good bad dull fine long short and but i it we saw liked , !".split()
EMBEDDING, HIDDEN = 8, 12  # Of the language model.


def new_file(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def sentence(rng: np.random.Generator, shortest: int, longest: int) -> str:
    return " ".join(rng.choice(WORDS, rng.integers(shortest, longest + 1)))


def save_noise(path: Path, rng: np.random.Generator) -> None:
    Image.fromarray(rng.integers(0, 256, (48, 56, 3), dtype=np.uint8)).save(new_file(path))


def resnet_weights(home: Path) -> None:
    """Where torchvision looks before it downloads, given that TORCH_HOME is `home`."""
    name = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.url.rpartition("/")[2]
    torch.save(torchvision.models.resnet18().state_dict(), new_file(home / "hub/checkpoints" / name))


def dogs_and_cats(home: Path, rng: np.random.Generator) -> None:
    resnet_weights(home)
    for part, count in (("train", 6), ("valid", 16)):
        for animal in ("cats", "dogs"):
            for number in range(count):
                save_noise(home / f"data/dogscats/{part}/{animal}/{number}.jpg", rng)


def _shops(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Store": [1, 2, 3],
            "StoreType": list("aba"),
            "Assortment": list("acc"),
            "CompetitionDistance": rng.integers(100, 900, 3),
            "CompetitionOpenSinceMonth": [9, None, 4],
            "CompetitionOpenSinceYear": [2008, None, 2014],
            "Promo2": [0, 1, 1],
            "Promo2SinceWeek": [None, 13, 30],
            "Promo2SinceYear": [None, 2010, 2014],
            "PromoInterval": [None, "Jan,Apr,Jul,Oct", "Feb,May,Aug,Nov"],
        }
    )


def rossmann(home: Path, rng: np.random.Generator) -> None:
    days = pd.date_range("2014-07-21", periods=28)
    states = {"HE": "Hessen", "TH": "Thueringen"}
    sales = pd.DataFrame([(shop, day.dayofweek + 1, day) for day in days for shop in (1, 2, 3)])
    sales.columns = ["Store", "DayOfWeek", "Date"]
    for name in ("Open", "Promo", "SchoolHoliday"):
        sales[name] = rng.integers(0, 2, len(sales))
    sales["StateHoliday"] = rng.choice(["0", "0", "a"], len(sales))

    weather = pd.DataFrame([(name, day) for name in states.values() for day in days], columns=["file", "Date"])
    measures = [f"{kind}_{what}" for kind in ("Max", "Mean", "Min") for what in ("TemperatureC", "Humidity")]
    for name in (*measures, "Max_Wind_SpeedKm_h", "Mean_Wind_SpeedKm_h", "CloudCover"):
        weather[name] = rng.integers(0, 30, len(weather))
    weather["Events"] = rng.choice(["Rain", "Fog", None], len(weather))

    regions = ["Rossmann_DE", *(f"Rossmann_DE_{state}" for state in states)]
    weeks = [f"{day:%F} - {day + pd.Timedelta(days=6):%F}" for day in days[::7]]
    trends = [(region, week, rng.integers(40, 100)) for region in regions for week in weeks]
    tables = {
        "train": sales.assign(Sales=rng.integers(1000, 9000, len(sales)), Customers=500),
        "test": sales.assign(Id=range(len(sales))),
        "store": _shops(rng),
        "store_states": pd.DataFrame({"Store": [1, 2, 3], "State": ["HE", "TH", "HE"]}),
        "state_names": pd.DataFrame({"StateName": states.values(), "State": states.keys()}),
        "googletrend": pd.DataFrame(trends, columns=["file", "week", "trend"]),
        "weather": weather,
    }
    for name, table in tables.items():
        table.to_csv(new_file(home / f"data/rossmann/{name}.csv"), index=False)


def _reviews(folder: Path, labels: tuple[str, ...], rng: np.random.Generator) -> None:
    for part in ("train", "test"):
        for label in labels:
            for number in range(12):
                new_file(folder / part / label / f"{number}.txt").write_text(sentence(rng, 20, 40))


def reviews_for_torchtext(home: Path, rng: np.random.Generator) -> None:
    _reviews(home / "data/aclImdb", ("all",), rng)
    _reviews(home / "data/imdb/aclImdb", ("neg", "pos"), rng)
    (home / "data/aclImdb/models").mkdir()
    spacy.blank("en").to_disk(home / "en_core_web_sm")  # `spacy.load` takes a folder for a model of that name.


def reviews_and_language_model(home: Path, rng: np.random.Generator) -> None:
    _reviews(home / "data/aclImdb", ("neg", "pos", "unsup"), rng)
    for review in (home / "data/aclImdb/test/unsup").iterdir():
        review.unlink()
    embedding = torch.randn(len(WORDS), EMBEDDING)
    weights = dict.fromkeys(("0.encoder.weight", "0.encoder_with_dropout.embed.weight", "1.decoder.weight"), embedding)
    for layer, sizes in enumerate([(EMBEDDING, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, EMBEDDING)]):
        for name, weight in torch.nn.LSTM(*sizes).state_dict().items():
            weights[f"0.rnns.{layer}.module.{name.replace('weight_hh_l0', 'weight_hh_l0_raw')}"] = weight
    folder = home / "data/aclImdb/models/wt103"
    torch.save(weights, new_file(folder / "fwd_wt103.h5"))
    (folder / "itos_wt103.pkl").write_bytes(pickle.dumps(WORDS))


def movie_ratings(home: Path, rng: np.random.Generator) -> None:
    movies = range(1, 61)
    rows = [(user, movie, rng.integers(1, 11) / 2, 0) for user in range(1, 6) for movie in movies]
    ratings = pd.DataFrame(rows, columns=["userId", "movieId", "rating", "timestamp"])
    ratings.to_csv(new_file(home / "data/ml-latest-small/ratings.csv"), index=False)
    titles = pd.DataFrame({"movieId": movies, "title": [f"Film {movie}" for movie in movies]})
    titles.to_csv(home / "data/ml-latest-small/movies.csv", index=False)


def prose(home: Path, rng: np.random.Generator) -> None:
    alphabet = list("abcdefghijklmnopqrstuvwxyz   .")
    for name in ("nietzsche.txt", "trn/text.txt", "val/text.txt"):
        new_file(home / "data/nietzsche" / name).write_text("".join(rng.choice(alphabet, 600)))


def questions_and_vectors(home: Path, rng: np.random.Generator) -> None:
    words = [word for word in WORDS if word != "!"]  # It would end the question.
    for language, opening in (("en", "What"), ("fr", "Quel")):
        # Few are short, or padding would be the likeliest word, and the translations would end at once.
        questions = [" ".join([opening, *rng.choice(words, length), "?\n"]) for length in [10, 10, 10, 9] * 15]
        text = new_file(home / f"data/translate/giga-fren.release2.fixed.{language}")
        text.write_text("".join(questions))
        vectors = fasttext.train_unsupervised(str(text), dim=EMBEDDING, bucket=100, epoch=1, thread=12, verbose=0)
        vectors.save_model(str(text.with_name(f"wiki.{language}.bin")))


def boxes(home: Path, rng: np.random.Generator) -> None:
    resnet_weights(home)
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(10, 30)]
    annotations = []
    for image in images:
        save_noise(home / "data/pascal/VOC2007/JPEGImages" / image["file_name"], rng)
        box = [*rng.integers(1, 10, 2).tolist(), *rng.integers(20, 30, 2).tolist()]
        annotations.append({"image_id": image["id"], "category_id": 6 + image["id"] % 2, "bbox": box, "ignore": 0})
    categories = [{"id": 6, "name": "bus"}, {"id": 7, "name": "car"}]
    index = {"images": images, "annotations": annotations, "categories": categories}
    (home / "data/pascal/pascal_train2007.json").write_text(json.dumps(index))
