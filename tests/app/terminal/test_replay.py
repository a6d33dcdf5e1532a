from PIL import Image

from helpers import SAMPLES

RECORD = SAMPLES / "record-v1.json"


def test_a_stored_record_replays_without_its_bot(command):
    assert command("replay", RECORD).out.endswith("wins the match.\n")
    assert "Mistakes: " in command("replay", RECORD, "--review").out
    assert command("replay", RECORD, "--gif", "match.gif").code == 0
    assert Image.open("match.gif").n_frames > 12
