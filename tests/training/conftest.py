import built
import pytest
import sounds


@pytest.fixture
def paired(command, folder):
    """A data set with two takes of dance and two of speech."""
    (folder / "takes").mkdir()
    for number in range(2):
        built.walk(1 + number / 5).save(f"takes/dance{number}.npz")
        sounds.write(folder / f"takes/dance{number}.wav", sounds.drums(100 + 20 * number, 4))
        built.wave("left", 1 + number).save(f"takes/talk{number}.npz")
        sounds.write(folder / f"takes/talk{number}.wav", sounds.voice(3, number))
    command("dataset", "add", "mine", "takes", "--audio", "takes")
    return ("train", "--dataset", "mine", "--config", "it.toml", "--device", "cpu")
