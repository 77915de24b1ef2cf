"""A recipe for a corpus, a machine and a time. Work is counted in tokens of supervised batches."""

import math

from fairseq_dual.pipeline import costs
from fairseq_dual.pipeline.hardware import Hardware
from fairseq_dual.pipeline.networks import Network
from fairseq_dual.pipeline.recipe import Recipe, Schedule
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.sizes import Sizes

_TRAINING = 0.83  # of a run's time; the rest starts commands, validates and exports
_EXPORTING = 0.03  # of a run's time, for each stage's model

# In epochs of the real pairs.
_BASELINE = 15, 60  # the least and the most before other stages
_FOR_BACK_TRANSLATION, _FOR_FILTER, _FOR_GAME = 22, 40, 150  # that a run must afford

_ROUND = 3  # epochs of real and pseudo pairs
_MOST_ROUNDS = 6
_GAME, _LANGUAGE_MODELS = 0.25, 0.06  # shares of the work


def preparation(request: Request, hardware: Hardware) -> str:
    """On a CPU, the output layer of a large vocabulary would be most of the work."""
    return "" if hardware.gpus or request.start else "--max-vocab-size 8000"


def plan(
    request: Request, sizes: Sizes, hardware: Hardware, network: Network, affordable: float
) -> Recipe:
    """With --minutes, so much work is `affordable`, and `Clock` will fit the lengths to it."""
    epoch, mono = sizes.epoch, sizes.most_mono
    work = _TRAINING * affordable if request.minutes else _FOR_GAME * epoch
    least, most = (2000, 8000) if hardware.gpus else (500, 4000)
    batch = min(most, max(least, 250 * round(0.45 * math.sqrt(work) / 250)))

    plays = work >= _FOR_GAME * epoch
    game = _GAME * work
    left = work - plays * (game + _LANGUAGE_MODELS * work)
    baseline = left
    if mono.tokens and work >= _FOR_BACK_TRANSLATION * epoch:
        baseline = min(_BASELINE[1] * epoch, max(_BASELINE[0] * epoch, 0.35 * left))
    # A round that can't learn from all the monolingual text does not translate it all.
    translated = min(mono.tokens, max(epoch, (left - baseline) / (2 * _ROUND)))
    translating = 2 * costs.BACK_TRANSLATION * translated
    rounds = round((left - baseline) / (_ROUND * (epoch + translated) + translating))
    rounds = request.rounds or min(_MOST_ROUNDS, max(1, rounds))
    each_round = max(epoch, (left - baseline) / rounds - translating)
    share = round(min(0.8, translated / (epoch + translated)), 2)

    def schedule(tokens: float, rate: float) -> Schedule:
        updates = max(1 if request.minutes else 200, round(tokens / batch))
        return Schedule(updates, rate * network.rate, saves=min(20, 2 + updates // 1000))

    dropout = 0.1 if baseline < 20 * epoch else 0.2 if baseline < 40 * epoch else 0.3
    usual = "--max-tokens-valid 6000 --skip-invalid-size-inputs-valid-test --log-interval 10"
    usual += " --num-workers 0" * (not hardware.gpus)
    # A round ends at half its first share: alone, so few real pairs would be learnt by heart.
    annealed = math.ceil(2 * each_round / (epoch + translated))
    shape = "that of --from" if network.flags else f"{request.arch} of width {network.width}"
    return Recipe(
        translator=f"{network.translator(request.arch)} --dropout 0.1 --eval-beam 1 {usual}",
        language_model=f"{network.language_model} --max-tokens {batch} {usual}",
        baseline_schedule=schedule(baseline, 1),
        lm_schedule=schedule(_LANGUAGE_MODELS * work / 2 / costs.LANGUAGE_MODEL, 1),
        annealed_schedule=schedule(each_round, 0.75),
        dual_schedule=schedule(game / 2 / costs.GAME, 0.35),
        supervised=f"--max-tokens {batch}",
        from_scratch=f"--dropout {dropout}",
        backtranslation="--beam 2"
        + f" --sentences {round(translated / max(1, mono.length))}" * (translated < mono.tokens),
        annealing=f"--pseudo-share {share} --anneal-epochs {annealed}",
        game=f"--max-tokens {2 * batch}",
        exporting=_exporting(sizes, work) if request.minutes else "",
        rounds=rounds,
        disk_gb=network.disk_gb,
        about=f"{shape}, {batch:,} tokens a batch",
        back_translates=baseline < left or bool(request.rounds),
        plays=plays,
        filters=work >= _FOR_FILTER * epoch,
        is_open_ended=not request.minutes,
    )


def left_out(recipe: Recipe, sizes: Sizes, speed: float) -> dict[str, float]:
    """The methods that the plan had no time for, and the seconds from which it would."""
    epochs = {}
    if sizes.most_mono.tokens and not recipe.back_translates:
        epochs["back-translation"] = _FOR_BACK_TRANSLATION
    if not recipe.plays:
        epochs["the dual game"] = _FOR_GAME
    return {name: n * sizes.epoch / (_TRAINING * speed) for name, n in epochs.items()}


def _exporting(sizes: Sizes, work: float) -> str:
    affordable = _EXPORTING * work / (costs.TUNING * sizes.valid.length)
    return f"--tune-lines {min(2000, max(200, round(affordable)))} --tune-once"
