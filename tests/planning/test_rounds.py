from autobalance.planning.rounds import choose_host, deciding_round, next_seat


def play_round(space, host, trials, finish):
    seats = []
    while seat := next_seat(list(space.samplers.values()), host, trials):
        seats.append(seat)
        finish(seat.keyed("sampler") | host.classifier.keyed("classifier"), origin="comparison")
    return seats


def test_the_first_host_is_one_without_a_sampler_unless_it_is_too_slow(trials, finish):
    plain = finish({"logistic.C": 1}, objective=0.5, seconds=9)
    sampled = finish({"sampler": "smote", "logistic.C": 2}, objective=0.6)
    assert choose_host(trials, 100, None) == plain.candidate
    assert choose_host(trials, 100, seconds=2) == sampled.candidate


def test_the_second_host_is_one_that_did_well_with_a_sampler(trials, finish):
    finish({"logistic.C": 1}, objective=0.7, origin="comparison")
    finish({"logistic.C": 3}, objective=0.7)
    sampled = finish({"sampler": "smote", "logistic.C": 2}, objective=0.6)
    assert choose_host(trials, 100, None) == sampled.candidate


def test_a_round_seats_every_sampler_before_any_twice_and_spreads_its_values(space, trials, finish):
    seats = play_round(space, finish({"logistic.C": 3}).candidate, trials, finish)
    samplers = set(space.samplers) - {"none"}
    assert {seat.name for seat in seats[: len(samplers)]} == samplers
    tried = [seat.values for seat in seats if seat.name == "bda_smote"]
    distinct = {name: len({values[name] for values in tried}) for name in tried[0]}
    assert distinct == {"k": 6, "N": 6, "r": 2, "alpha_enh": 6}


def test_an_unfinished_round_does_not_decide(space, trials, finish):
    play_round(space, finish({"logistic.C": 3}).candidate, trials, finish)
    first_round = list(trials)
    finish({"sampler": "smote", "logistic.C": 4}, origin="comparison")
    assert deciding_round(trials) == first_round
