import built
import numpy as np
import torch

from omnimotion import Generator, models
from omnimotion.loading import OpenedModel
from omnimotion_backend.stores.catalogue import Catalogue
from omnimotion_denoiser import sampler
from omnimotion_denoiser.runtime import GraphRuntime
from omnimotion_engine import checkpoints
from omnimotion_training import config, objective
from omnimotion_training.data.text_cache import TextCache
from omnimotion_training.distilling.teacher import Teacher, fast_sampling
from omnimotion_training.model import Model
from omnimotion_training.rehearsal import Rehearsal

BRIEF = "[data]\nframes_per_batch = 320\n[rehearsal]\nclips = 4\n[schedule]\nwarm_up_steps = 1\n"


def test_a_network_that_gave_every_answer_would_reach_the_full_models_clip(folder):
    (folder / "brief.toml").write_text(BRIEF)
    checkpoint, model = Model.load(models.find("starter"))
    recipe = config.load("brief.toml", start=checkpoint, usual="distil")
    rehearsal = Rehearsal(model, checkpoint, recipe, TextCache(recipe.text_encoder))
    batch = rehearsal.draw(3, 60, 20, np.random.default_rng(0))
    problem = objective.draw_problem(batch, model, model.config.conditions, recipe.loss, torch.Generator())
    lessons = Teacher(model, recipe.sampling).lessons(problem.encoded(model))

    levels = sampler.levels_of(fast_sampling(recipe.sampling))
    noisy = problem.noise
    for step, lesson in enumerate(lessons):
        assert np.allclose(lesson.levels, levels[step])
        signal = lesson.levels.sigmoid()[:, None, None]
        asked = (1 - signal) * lesson.noise + signal * model.encode(lesson.clean)
        assert (asked - noisy).abs().max() < 0.02
        if step + 1 < len(levels):
            of_noisy, of_prediction = sampler.mixture(levels[step], levels[step + 1])
            noisy = of_noisy * noisy + of_prediction * model.encode(lesson.clean)


def test_a_fast_form_takes_four_passes_and_travels_with_its_model(command, refusal, folder, monkeypatch):
    (folder / "brief.toml").write_text(BRIEF)
    built.walk().save("walk.npz")
    command("dataset", "add", "mine", "walk.npz")
    command("model", "distil", "starter", "--dataset", "mine", "--config", "brief.toml", "--steps", 2, "-o", "fast")
    assert "already holds a model" in refusal("model", "distil", "starter", "-o", "fast")
    starter, full_weights = checkpoints.load(models.find("starter"), "denoiser")
    fast, kept_weights = checkpoints.load(folder / "fast", "denoiser")
    assert fast.id != starter.id
    assert all(np.array_equal(kept_weights[name], array) for name, array in full_weights.items())
    name = "blocks.0.query_key_value.weight"
    assert not np.array_equal(OpenedModel(folder / "fast")._stored[name], full_weights[name])

    passes = []
    transform = GraphRuntime.transform

    def counted(runtime, noisy, *others):
        passes.append(len(noisy))
        return transform(runtime, noisy, *others)

    monkeypatch.setattr(GraphRuntime, "transform", counted)
    generator = Generator("fast", "cpu")
    made = generator.generate("jump", seconds=2, seed=0)
    assert passes == [1, 1, 1, 1]
    generator.generate("walk", seconds=2, reference="walk.npz")
    assert passes[4:] == [2, 2, 2, 1]

    command("model", "publish", "fast", "quick")
    published = Generator(Catalogue().model_folder(fast.id), "cpu").generate("jump", seconds=2, seed=0)
    assert np.array_equal(published.local_rotations, made.local_rotations)
    (folder / "fast" / fast.fast_form.file).write_bytes(b"cut short")
    assert "does not match its checksum" in refusal("generate", "jump", "--model", "fast", "-o", "a.glb")
    assert "does not match its checksum" in refusal("model", "publish", "fast", "again")
