"""Put into an image what a pod would otherwise download or compile: python warm.py ["TEXT_ENCODER ..."]"""

import sys

import numpy as np

from omnimotion import models
from omnimotion_encoders import music
from omnimotion_encoders.text import open_text_encoder
from omnimotion_engine import checkpoints
from omnimotion_motion.audio import MUSIC_SAMPLES

built_in = [checkpoints.load_record(folder, "denoiser").text_encoder for folder in models.built_in_models().values()]
for name in {*built_in, *" ".join(sys.argv[1:]).split()}:
    open_text_encoder(name).encode(["walk"])
music.encode(np.random.default_rng(0).standard_normal((150, MUSIC_SAMPLES), np.float32), music.USUAL_WIDTH)
