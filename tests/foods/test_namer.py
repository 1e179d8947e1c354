import http.server
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import skimage
from click.testing import CliRunner
from mealscope.app.cli.commands.foods import foods
from mealscope.files.errors import InputError
from mealscope.foods import encoder as encoding
from mealscope.foods import siglip
from mealscope.foods.menu import Menu, MenuFood
from mealscope.foods.namer import Namer
from mealscope.foods.vocabulary import _phrases

SAMPLES = Path(skimage.__file__).parent / "data"


def test_the_shipped_vectors_are_those_of_the_lists(encoder):
    assert list(encoder.known) == _phrases()


@pytest.mark.parametrize(
    ("shown", "name"),
    [
        ("potatoes", "Potatoes"),
        ("roast potatoes", "Potatoes"),
        ("peas", "Erbsen"),
        ("sushi", ""),
        ("a dog", ""),
    ],
)
def test_a_menu_names_its_own_foods_and_no_others(encoder, shown, name):
    menu = Menu((MenuFood("Potatoes"), MenuFood("Erbsen", looks_like="peas"), MenuFood("steak")))
    assert Namer(menu, encoder=encoder).name([encoder.photo_of(shown, 1)]).name == name


def test_the_built_in_list_gives_a_foods_plain_name(encoder):
    namer = Namer(encoder=encoder)
    names = [namer.name([encoder.photo_of(each, 1)]).name for each in ("maki rolls", "a car")]
    assert names == ["sushi", ""]


def test_pictures_that_disagree_give_no_name(encoder):
    namer = Namer(Menu((MenuFood("rice"), MenuFood("carrots"))), encoder=encoder)
    pictures = [encoder.photo_of("rice", 1), encoder.photo_of("carrots", 1)]
    assert (namer.name(pictures[:1]).name, namer.name(pictures, [0.7, 0.3]).name) == ("rice", "")


def test_the_foods_of_a_tray_share_out_its_names(encoder):
    namer = Namer(Menu(tuple(map(MenuFood, ["potatoes", "bread"]))), encoder=encoder)
    potatoes, dog = encoder.photo_of("potatoes", 1), encoder.photo_of("a dog", 1)
    roll = encoding.unit(
        0.52 * encoder.photo_of("potatoes", 2) + 0.48 * encoder.photo_of("bread", 2)
    )

    def names(*features):
        return [each.name for each in namer.name_served([[(f, 1.0)] for f in features])]

    assert namer.name([roll]).name != "bread"
    assert names(potatoes, roll) == ["potatoes", "bread"]
    assert names(potatoes, potatoes, dog) == ["potatoes", "potatoes", ""]


def test_the_real_model_names_photos_once(tmp_path, monkeypatch):
    monkeypatch.setenv("MEALSCOPE_CACHE", str(tmp_path))
    (tmp_path / "menu.csv").write_text("name,looks_like\nKaffee,a cup of espresso\npeas,")
    files = [str(SAMPLES / "coffee.png"), str(tmp_path / "menu.csv"), str(SAMPLES / "chelsea.png")]

    def names(*options):
        result = CliRunner().invoke(foods, ["name", *files, *options], catch_exceptions=False)
        rows = [line.split(",") for line in result.stdout.splitlines()]
        assert [row[0] for row in rows] == ["file", *files]
        assert result.exit_code == 1 and "cannot be read" in result.stderr
        return [row[1] for row in rows[1:]]

    assert names("--menu", files[1]) == ["Kaffee", "", ""]
    monkeypatch.setattr(encoding.Encoder, "_load", lambda *_: pytest.fail("not cached"))
    assert names("--menu", files[1]) == ["Kaffee", "", ""]


def test_both_halves_give_the_features_of_transformers_siglip(tmp_path):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 200}  # no whole number of blocks
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes)
    (twin := transformers.SiglipModel(config)).save_pretrained(tmp_path)
    shutil.copy(encoding.Encoder().folder / "tokenizer.json", tmp_path)
    rgb = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    pixels = torch.tensor(rgb / 127.5 - 1).float().permute(2, 0, 1)[None]
    with torch.no_grad():
        seen = twin.vision_model(pixels).pooler_output[0].numpy()
        read = twin.text_model(torch.ones(1, 64, dtype=torch.long)).pooler_output[0].numpy()
    weights = tmp_path / encoding.WEIGHTS
    assert encoding.unit(siglip.Vision(weights).see(rgb)) @ encoding.unit(seen) > 0.999
    assert encoding.unit(siglip.Text(weights).read("")) @ encoding.unit(read) > 0.999


def test_a_phrase_reads_as_it_was_shipped():
    encoder, phrase = encoding.Encoder(), "a photo of pizza, a type of food."
    read = siglip.Text(encoder.folder / encoding.WEIGHTS).read(phrase)
    assert encoding.unit(read) @ encoder.phrases([phrase])[0] > 0.999


def test_a_failed_download_is_one_line(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "127.0.0.1"}
        settings |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_TOKEN": ""}
        command = [sys.executable, "-c", "from mealscope.app.cli.main import main; main()"]
        result = subprocess.run(
            [*command, "foods", "name", SAMPLES / "coffee.png"],
            env=os.environ | settings | {"MEALSCOPE_ENCODER": ""},
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert "cannot be downloaded" in result.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InputError, match=r"\[foods\]"):
        encoding.Encoder()
