"""The stated limits. Input past one is refused with a message that names it."""

MAX_TOKEN_BYTES = 65_535
MAX_CHUNK_BYTES = 1 << 24  # of text with no whitespace, which "words" may still cut into tokens
MAX_VECTOR_SIZE = 16_384
MAX_VOCABULARY = 1_000_000_000
MAX_WINDOW = 10_000
MAX_NEGATIVE = 1_000
MAX_NGRAM = 64
MAX_WORKERS = 1_024
MAX_REPLICAS = 256
MAX_SOFTMAX_VOCABULARY = 50_000
MAX_CONTEXT_WORDS = 20_000  # distinct words in a sentence, paragraph or document that is a context
MAX_MOVED_WORDS = 5_000  # distinct words in a text, for the word mover's distance
MAX_WALK_LENGTH = 100_000
MAX_WALKS_PER_NODE = 100_000
MAX_NEIGHBOURS = 100_000  # of one item of a recommender
