from autobalance.planning.rounds import choose_host, equal_chances, seat_plan
from autobalance.selection.record import Seat


def test_hosts_come_in_turn_from_both_sides_unless_they_are_too_slow(trials, finish):
    plain = finish({"logistic.C": 1}, objective=0.5, seconds=9)
    sampled = finish({"sampler": "smote", "logistic.C": 2}, objective=0.6)
    assert [choose_host(trials, turn, 100, None) for turn in (0, 1)] == [plain, sampled]
    assert choose_host(trials, 0, 100, seconds=2) == sampled


def test_every_seat_has_the_hosts_classifier_and_the_same_amount(space, finish):
    host = finish({"logistic.C": 3})
    smote, bda = (seat_plan(space, name, host, 0, 400) for name in ("smote", "bda_smote"))
    assert smote["logistic.C"] == bda["logistic.C"] == 3
    assert smote["smote.N"] == bda["bda_smote.N"] == 200


def test_an_unfinished_round_does_not_count(space, trials, finish):
    host = finish({})
    first = finish({"sampler": "smote"}, seat=Seat(0, 0))
    finish({"sampler": "bda_smote"}, seat=Seat(0, 0))
    finish({"sampler": "smote"}, seat=Seat(1, 0))
    found = equal_chances(trials, space)
    assert found["none"] == [host] and found["smote"] == [first]
