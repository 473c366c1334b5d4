"""The words of the sample web: a field guide to places that do not exist."""

# ruff: noqa: SIM905  (as lists, the words would take a line each)

from random import Random

SECTIONS = ("walks", "birds", "plants", "rivers", "weather", "maps", "history")

_QUALITIES = """amber ancient bare bright broad chalky coastal copper crooked damp distant dusky
    early eastern faded fallen flooded frozen golden grey hidden hollow inland lonely lower misty
    mossy narrow northern open pale quiet ragged rocky rusty salty sandy shaded shallow silver
    southern steep stony sunken tangled tidal upper western wild windy wooded""".split()
_PLACES = """bay beacon bridge brook canal causeway cliff common copse cove creek dale delta dune
    estuary fell fen ferry ford forest glade gorge harbour headland heath island lagoon lane marsh
    meadow mill moor orchard pass pond quarry reef ridge spring summit valley weir wharf""".split()
_BEINGS = """alders anglers badgers beetles birches brambles curlews dippers ferns finches foxes
    geese hares herons kestrels lapwings larks lichens moths newts orchids otters owls painters
    plovers ravens reeds rowans salmon seals sedges shepherds surveyors swifts terns thistles
    trout voles walkers warblers willows wrens""".split()
_DEEDS = (
    "are counted along", "are rarely seen in", "crowd into", "do well around", "gather at",
    "have returned to", "keep clear of", "linger near", "shelter below", "spread across",
    "thin out towards", "turn up beside", "were first recorded at", "winter behind",
)  # fmt: skip
_TIMES = (
    "after heavy rain", "at first light", "at low tide", "before the first frost", "by midsummer",
    "during the thaw", "in a dry year", "in late autumn", "most evenings", "on calm days",
    "once the fog lifts", "through the spring", "until dusk", "when the wind drops",
)  # fmt: skip
_SENTENCES = (
    "{beings} {deed} the {quality} {place} {time}.",
    "{time}, <em>{beings}</em> {deed} the {place}.",
    "the {quality} {place} lies {number} metres on, where {beings} {deed} the {other}.",
    "{beings} &amp; {others} {deed} the {quality} {place}, mostly {time}.",
    "from the {place} a {quality} track leads to the <strong>{other}</strong>.",
    "a survey found {number} {beings} between the {place} and the {quality} {other}.",
    "ask at the {place} café whether {beings} {deed} the {other} {time}.",
    "allow <b>{number} minutes</b> for the {quality} {place}, and longer {time}.",
    "nobody knows why {beings} {deed} this {place} while {others} prefer the {other}.",
)


def names(random: Random) -> list[str]:
    """Every name of a place, such as "Misty Harbour", in a random order."""
    every = [f"{quality} {place}".title() for quality in _QUALITIES for place in _PLACES]
    random.shuffle(every)
    return every


def paragraphs(random: Random, count: int) -> list[str]:
    """Running text with inline markup."""
    sentences = [_sentence(random) for _ in range(count * 2)]
    return [" ".join(random.sample(sentences, random.randint(5, 8))) for _ in range(count)]


def _sentence(random: Random) -> str:
    pick = random.choice
    text = pick(_SENTENCES).format(
        beings=pick(_BEINGS),
        others=pick(_BEINGS),
        deed=pick(_DEEDS),
        quality=pick(_QUALITIES),
        place=pick(_PLACES),
        other=pick(_PLACES),
        time=pick(_TIMES),
        number=random.randint(2, 900),
    )
    return text[0].upper() + text[1:]
