import pytest
from hypothesis import given
from hypothesis import strategies as st

from nc_doc_mt.text import swaps

SENTENCES = st.lists(st.sampled_from(["he", "is", "old", "钟", ",", "l'an"]), max_size=7).map(
    " ".join
)


@pytest.mark.parametrize(
    ("text", "start", "finished", "own", "new", "is_grammar"),
    [
        ("She washed the car.", 4, "She will wash the car.", "washed", "will wash", True),
        ("She will wash the car.", 4, "She washed the car.", "will wash", "washed", True),
        ("She fixed the car.", 4, "She will fix the car.", "fixed", "will fix", True),
        ("He stopped.", 0, "It stopped.", "He", "It", True),
        ("She washed the car.", 4, "She will polish the car.", "washed", "will polish", False),
        ("He stopped.", 0, "it stopped.", "He", "it", False),
        ("He has X1 now.", 7, "He has it now.", "X1", "it", False),
    ],
)
def test_a_swap_grows_into_a_phrase_and_only_grammar_may_change(
    text, start, finished, own, new, is_grammar
):
    swap = swaps.phrase(text, finished, swaps.at(text, start, finished[start:].split()[0]))
    assert (text[swap.start : swap.end], swap.word) == (own, new)
    assert swaps.edited(text, [swap]) == finished
    assert swaps.is_grammar(text, swap, "en") == is_grammar


def test_the_words_on_both_sides_are_offered_in_other_forms_across_a_hyphen():
    text = "Avez-vous lu ?"
    found = swaps.neighbours_forms(text, swaps.at(text, 5, "tu"), "fr")
    assert {"As-vous lu ?", "Avez-vous lira ?"} <= {swaps.edited(text, [each]) for each in found}


@given(SENTENCES, SENTENCES)
def test_differences_are_whole_words_in_order_that_never_overlap(text, other):
    found = list(swaps.differences(text, other))
    bounds = [bound for swap in found for bound in (swap.start, swap.end)]
    assert bounds == sorted(bounds)
    assert all(swap == swaps.at(text, swap.start, swap.word) for swap in found)
    assert all(swap.word in other for swap in found)


@pytest.mark.parametrize(
    ("text", "word", "language", "is_grammar"),
    [
        ("fool", "frog", "en", False),
        ("ihrem", "deinem", "de", True),
        ("haben", "hast", "de", True),
        ("haben", "habst", "de", False),
        ("Filmreviews", "Filmbewertungen", "de", False),
        ("wena", "yena", "nso", True),  # a language with no lists
    ],
)
def test_only_function_words_and_real_forms_count_as_grammar(text, word, language, is_grammar):
    assert swaps.is_grammar(text, swaps.at(text, 0, word), language) == is_grammar


@pytest.mark.parametrize(
    ("own", "word", "is_new"),
    [("Et il", "Elle", True), ("Et il", "Il", False), ("FBI", "Il", False), ("oui", "yes", False)],
)
def test_a_swap_must_bring_a_word_and_leave_the_sources_own_alone(own, word, is_new):
    assert swaps.is_new("Yes, the FBI.", own, swaps.Swap(0, len(own), word)) == is_new
