"""Foods are told apart, and known again, by vectors that are here made by hand."""

import numpy as np
import pytest
from mealscope.scene.segment.appearance import appearance_of, split_foods
from mealscope.scene.track.pantry import CARRIED_S, Pantry, Taken

RICE, PEAS, HERBS = np.eye(3)
COLOURS = np.array([(240, 210, 100), (90, 160, 50), (30, 70, 30)])


def split(*parts):
    """Each part is where it is, and what it looks like."""
    vectors = np.zeros((40, 80, 3))
    for where, looks in parts:
        vectors[where] = looks
    food, rgb = vectors.any(axis=2), (vectors @ COLOURS).astype(np.uint8)
    vectors += np.random.default_rng(1).normal(0, 0.1, vectors.shape)
    return split_foods(food, vectors / np.linalg.norm(vectors, axis=2, keepdims=True), rgb, 5)


def test_foods_that_touch_are_parted_at_their_border_and_the_larger_is_first():
    labels = split((np.s_[5:35, 5:25], PEAS), (np.s_[5:35, 25:70], RICE))
    assert (labels[5:35, 5:25] == 2).all() and (labels[5:35, 25:70] == 1).all()
    assert np.count_nonzero(labels) == 30 * 65


def test_pieces_that_look_alike_are_one_food():
    assert split((np.s_[5:20, 5:20], RICE), (np.s_[20:35, 50:65], RICE)).max() == 1


def test_two_large_pieces_that_are_only_somewhat_alike_are_two_foods():
    akin = 0.7 * RICE + 0.71 * HERBS
    assert split((np.s_[5:35, 5:35], RICE), (np.s_[10:30, 50:70], akin)).max() == 2
    assert split((np.s_[5:35, 5:35], RICE), (np.s_[10:20, 50:60], akin)).max() == 1


def test_a_mottled_piece_is_another_food_sooner_if_it_is_also_of_another_size():
    akin, mottle = appearance_of(np.array([RICE + 0.8 * HERBS])), 0.4 * PEAS

    def foods(right):
        piece = (np.s_[5:35, 45:right], akin - mottle), (np.s_[5:35:2, 45:right], akin + mottle)
        return split((np.s_[5:35, 5:35], RICE), *piece).max()

    assert (foods(75), foods(56)) == (1, 2)


def test_two_heaps_that_touch_and_are_only_somewhat_alike_are_two_foods():
    labels = split((np.s_[5:35, 5:40], RICE), (np.s_[5:35, 40:70], 0.7 * RICE + 0.71 * HERBS))
    assert (labels[5:35, 5:39] == 1).all() and (labels[5:35, 41:70] == 2).all()


def test_a_piece_of_the_size_that_was_just_taken_need_not_look_quite_the_same():
    pantry, turned = Pantry(), 0.4 * RICE + 0.92 * HERBS
    pantry.take(Taken(pantry.add(RICE), 1.0, 15.0, whole=True))
    assert [pantry.recognise(turned, ml, 4.0, ()) for ml in (5, 15, 40)] == [0, 1, 0]
    assert pantry.recognise(PEAS, 15, 4.0, ()) == 0


def test_what_comes_back_is_likelier_the_piece_that_just_left_than_an_earlier_bite():
    pantry = Pantry()
    pantry.take(Taken(pantry.add(RICE), 1.0, 20.0, whole=False))
    pantry.take(Taken(pantry.add(PEAS), 9.0, 25.0, whole=True))
    assert pantry.recognise(0.7 * RICE + 0.6 * PEAS, 14, 12.0, ()) == 2
    assert pantry.recognise(0.9 * RICE + 0.3 * PEAS, 14, 12.0, ()) == 1


def test_a_small_part_is_a_food_of_its_own_only_if_it_lies_apart():
    heap = np.s_[5:35, 5:40], RICE
    assert split(heap, (np.s_[10:18, 40:48], HERBS)).max() == 1
    assert split(heap, (np.s_[10:18, 50:58], HERBS)).max() == 2


def test_a_narrow_garnish_belongs_to_the_food_under_it():
    labels = split((np.s_[5:35, 5:60], RICE), (np.s_[18:21, 10:50], HERBS))
    assert (labels[5:35, 5:60] == 1).all()


def test_a_crumb_that_lies_apart_belongs_to_the_food_that_it_looks_like():
    labels = split(
        (np.s_[5:35, 5:40], RICE), (np.s_[5:20, 50:70], PEAS), (np.s_[30:33, 43:46], PEAS)
    )
    assert (labels[30:33, 43:46] == 2).all()


def test_two_pieces_are_told_apart_although_their_edges_look_like_the_plate():
    redder = appearance_of(np.array([RICE, 0.9 * PEAS]))
    large, small = (np.s_[4:36, 4:36], RICE), (np.s_[10:28, 50:68], redder)
    edges = [(where, appearance_of(np.array([looks, HERBS]))) for where, looks in (large, small)]
    cores = (np.s_[6:34, 6:34], RICE), (np.s_[12:26, 52:66], redder)
    labels = split(*edges, *cores)
    assert labels[20, 20] != labels[20, 60]


def test_no_food_has_no_labels():
    assert not split().any()


@pytest.fixture
def pantry():
    pantry = Pantry()
    assert [pantry.add(RICE), pantry.add(PEAS)] == [1, 2]
    return pantry


def test_the_likest_food_is_chosen_and_none_if_none_is_like(pantry):
    assert pantry.likest(appearance_of(np.array([RICE, PEAS, PEAS])), [1, 2]) == 2
    assert pantry.likest(HERBS, [1, 2]) == pantry.likest(PEAS, [1]) == 0


def test_a_foods_looks_follow_it_as_it_changes(pantry):
    pantry.refresh(1, HERBS)
    assert pantry.likest(HERBS, [1, 2]) == pantry.likest(RICE, [1, 2]) == 1


@pytest.mark.parametrize(
    ("ml", "later_s", "food_id"), [(22, 3, 1), (100, 3, 0), (22, CARRIED_S + 1, 0)]
)
def test_food_was_carried_if_about_as_much_was_lately_taken(pantry, ml, later_s, food_id):
    pantry.take(Taken(1, 10.0, 20.0, whole=True))
    assert pantry.recognise(RICE, ml, 10 + later_s, own=[2]) == food_id


def test_of_two_servings_of_one_food_it_is_the_one_that_was_taken(pantry):
    other = pantry.add(appearance_of(np.array([RICE, RICE, HERBS])))
    assert pantry.recognise(RICE, 20, 12.0, own=[1]) == 1
    pantry.take(Taken(other, 10.0, 20.0, whole=True))
    assert pantry.recognise(RICE, 20, 12.0, own=[1]) == other
