"""The English words that the rules know. A model wrote these lists."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _map(pairs: str) -> dict[str, str]:
    return {pair.split("/")[0]: pair.split("/")[1] for pair in pairs.split()}


PRONOUNS = {
    "he": _map("he/she him/her his/her himself/herself"),
    "she": _map("she/he her/his hers/his herself/himself"),
}

# These would give the gender away inside the sentence.
GENDERED = _set(
    """mr mrs ms miss sir madam lady gentleman man woman boy girl guy father mother dad mom son
    daughter brother sister husband wife boyfriend girlfriend uncle aunt king queen pregnant"""
)

TO_BE = {
    "past": _map("was/is were/are wasn't/isn't weren't/aren't"),
    "present": _map("is/was are/were am/was isn't/wasn't aren't/weren't"),
}

# These have or need a tense of their own, which a swap of "to be" would contradict.
TENSED = _set(
    """do does did don't doesn't didn't have has had haven't hasn't hadn't can could can't cannot
    couldn't will would won't wouldn't shall should may might must if please now today yesterday
    tomorrow ago said says went goes came comes got gets made makes took takes saw sees knew know
    knows thought think thinks told tell felt feel feels found gave left began became stood sat
    heard kept held brought bought ran spoke fell meant mean means want wants need seems looks"""
)

DETERMINERS = _set("the my your his her its our their")
PREPOSITIONS = _set(
    "of in on at to for with from by about into onto over under through towards behind around"
)
PHRASE_ENDS = PREPOSITIONS | _set(
    """a an the and or but as that this so again too up down out off away here there when if
    because before after while"""
)

# A noun after one of these agrees with it, or with its subject.
AGREEING = _set("is are was were s re be been does do all both")

IRREGULAR_PLURALS = _map("man/men woman/women child/children foot/feet tooth/teeth life/lives")

# With an s, these are other words.
FALSE_SINGULARS = _set("new good mean other one arm look work time sale custom glass right")

_SYNONYM_PAIRS = _map(
    """car/vehicle cars/vehicles ship/vessel boat/craft shop/store photo/picture photos/pictures
    painting/artwork paintings/artworks movie/film movies/films kid/child kids/children mom/mother
    dad/father apartment/flat computer/machine phone/handset laptop/notebook screen/display
    software/program game/match problem/issue problems/issues answer/reply money/cash
    gift/present doctor/physician illness/disease teacher/instructor student/pupil
    students/pupils college/university exam/test company/firm job/position boss/manager
    road/street city/town country/nation forest/woods stone/rock sea/ocean hill/slope room/chamber
    house/residence door/gate couch/sofa clothes/garments pants/trousers bag/sack dog/hound
    baby/infant friend/buddy friends/buddies guy/fellow guys/fellows girl/lass enemy/foe
    enemies/foes soldier/warrior soldiers/warriors monster/beast monsters/beasts sword/blade
    power/strength family/clan leader/chief captain/skipper story/tale
    idea/notion plan/scheme method/approach mistake/error trip/journey
    buy/purchase bought/purchased choose/select begin/start fix/repair repaired/fixed big/large
    small/little quick/fast cheap/inexpensive sick/ill angry/mad afraid/scared happy/glad
    beautiful/pretty strange/weird smart/clever fake/counterfeit maybe/perhaps"""
)
SYNONYMS = {**_SYNONYM_PAIRS, **{second: first for first, second in _SYNONYM_PAIRS.items()}}
