import io

import numpy as np
import soundfile

from tchmm.audio.reading import read_clip


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    content = io.BytesIO()
    with soundfile.SoundFile(content, "w", 16000, 1, format="FLAC") as file:
        file.title = "cafe noise"
        file.write(np.full(8000, 0.25))
    assert b"cafe" in content.getvalue()
    (tmp_path / "tagged.flac").write_bytes(content.getvalue().replace(b"cafe", b"caf\xe9"))
    assert read_clip(tmp_path / "tagged.flac").samples.tolist() == [0.25] * 8000
