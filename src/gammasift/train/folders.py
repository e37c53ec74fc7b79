"""Making the folders that training writes, without losing a model that is there."""

from pathlib import Path

from gammasift.core.errors import InputError, SettingError
from gammasift.io.atomic import replacing
from gammasift.models.card import CARD_FILE, MODEL_FILE, Card


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: can't be made a folder ({error.strerror})") from error
    return folder


def check_vacant(folder: Path) -> None:
    if any((folder / name).exists() for name in (CARD_FILE, MODEL_FILE)):
        raise SettingError(f"{folder} holds a model; choose another folder or add --overwrite")


def write_card(folder: Path, card: Card) -> None:
    with replacing(folder / CARD_FILE) as scratch:
        scratch.write_text(card.as_json(), encoding="utf-8")


def save_model(work_folder: Path, card: Card, folder: Path) -> None:
    """The card goes first and returns last, so it never stands beside another model's network."""
    (make_folder(folder) / CARD_FILE).unlink(missing_ok=True)
    for network in work_folder.glob("*.onnx"):
        with replacing(folder / network.name) as scratch:
            scratch.write_bytes(network.read_bytes())
    write_card(folder, card)
