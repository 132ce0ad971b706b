from checks.effects import store
from twyman.analysis.history.past import Past


def test_a_spoiled_result_is_neither_a_win_nor_an_effect_to_learn_from():
    sound, spoiled = (
        Past.model_validate(store(order=1.3, error=error).analyze(oec="revenue", quality="errors").to_dict())
        for error in (1, 1.6)
    )
    assert (sound.has_win("B"), spoiled.has_win("B")) == (True, None)
    assert sound.effects and not spoiled.effects
