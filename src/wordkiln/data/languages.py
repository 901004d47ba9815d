"""The languages whose words are stemmed, and how a collection's language is told."""

from collections.abc import Mapping

from wordkiln.formats.keys import Key

NO_LANGUAGE = "none"

# The commonest function words of each language, under the name of its Snowball stemmer. They tell
# the language, and are its stop words. Negations are left out, since they change a query's sense.
_STOP_WORDS = {
    "arabic": "في من على إلى أن عن مع التي الذي هذا هذه أو كان ما",
    "catalan": "el la els les de del i a en que per amb un una és al",
    "danish": "og i at det en et den til er som på de med af for der sig",
    "dutch": "de het een van en in is dat op te voor met die zijn aan er wordt",
    "english": (
        "the of and to in a is for on with that as by at an or it this are be was were will their "
        "they there these then into if but such what which who when where why how do does did"
    ),
    "finnish": "ja on että oli se hän mutta kun ovat myös tai kuin joka sen",
    "french": "le la les de des du un une et en à au est que qui dans pour sur par",
    "german": "der die das den dem des ein eine und in zu von mit ist im auf für sich",
    "greek": "και το η ο να της του την των σε με για από στο είναι που",
    "hindi": "के का की में है और से को पर हैं एक यह कि या",
    "hungarian": "a az és hogy egy is van volt de meg ez vagy mint",
    "indonesian": "yang dan di dengan untuk dari ini itu pada dalam adalah ke atau",
    "italian": "il la le lo gli di del della e è che in un una per con da",
    "norwegian": "og i å at det en et den til er som på de med av for seg",
    "portuguese": "o a os as de do da dos e em no na que um uma para com é",
    "romanian": "și de la în a cu pe din că un o este care să pentru",
    "russian": "и в на что с как по к из у от это для о был его",
    "spanish": "el la los las de del y en que un una por con para es se al",
    "swedish": "och i att det en ett den till är som på de med av för sig",
    "turkish": "ve bir bu da de için ile olarak çok daha gibi olan en",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _STOP_WORDS.items()}

_LEAST_SHARE = 0.02  # of all tokens; titles have far fewer function words than prose
_LEAD = 3  # over each other language, in the words that the two do not share
_TELLING = 12  # how many of a list's first words any sizeable text in the language has


def language_of(counts: Mapping[Key, int]) -> str:
    """The language that nearly all the text is in, or `NO_LANGUAGE` if none is sure.

    >>> language_of({"der": 3, "hund": 2, "und": 2, "ist": 1, "müde": 1})
    'german'
    """

    def count(words: frozenset[str]) -> int:
        return sum(counts.get(word, 0) for word in words)

    best = max(STOP_WORDS, key=lambda language: count(STOP_WORDS[language]))
    own, total = STOP_WORDS[best], sum(counts.values())
    leads = all(
        count(own - other) > _LEAD * count(other - own)
        for language, other in STOP_WORDS.items()
        if language != best
    )
    # A related language that has no list here shares some of these words, but lacks the others.
    expected = max(2, count(own) / 1000)
    telling = _STOP_WORDS[best].split()[:_TELLING]
    found = sum(counts.get(word, 0) >= expected / 2 for word in telling)
    is_whole = found >= min(0.75 * _TELLING, count(own) // 10) and len(own & counts.keys()) > 1
    return best if leads and is_whole and count(own) >= _LEAST_SHARE * total else NO_LANGUAGE
