"""Which trainer suits which settings."""

from wordkiln.data.encoding.encoded import Encoded
from wordkiln.data.vocabulary import Vocabulary
from wordkiln.engine.blocks import BlockTrainer
from wordkiln.engine.trainer import Trainer
from wordkiln.models.word2vec.blocks import SkipgramJob
from wordkiln.models.word2vec.chunks import ChunkTrainer
from wordkiln.models.word2vec.groups import GroupTrainer
from wordkiln.models.word2vec.rounds import RoundTrainer, chunks_in_a_round
from wordkiln.models.word2vec.settings import RowRates, Settings
from wordkiln.models.word2vec.weights import Word2VecWeights


def trainer_for(
    settings: Settings,
    weights: Word2VecWeights,
    vocabulary: Vocabulary,
    text: Encoded,
    rates: RowRates,
) -> Trainer[Word2VecWeights]:
    if settings.objective == "softmax":
        from wordkiln.models.word2vec.softmax import SoftmaxTrainer  # SciPy is slow to import

        return SoftmaxTrainer(settings, weights, vocabulary, text, rates)
    if settings.deterministic and settings.fits_blocks:
        job = SkipgramJob(settings, weights, vocabulary, text, rates)
        return BlockTrainer(job, weights, text, None)
    if settings.deterministic and chunks_in_a_round(settings, text) > 1:
        return RoundTrainer(settings, weights, vocabulary, text, rates)
    if settings.groups_ngrams:
        return GroupTrainer(settings, weights, vocabulary, text, rates)
    return ChunkTrainer(settings, weights, vocabulary, text, rates)
