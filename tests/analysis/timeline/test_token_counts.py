from tests.builders import usage
from tests.transcripts import Session, conversation


def growing(*turns):
    """A session in which each turn adds this many characters, which make the prompt grow by this many tokens."""
    session, prompt = Session(), 5000
    session.say("Go")
    session.reply("OK", used=usage(prompt, 1))
    for number, (characters, tokens) in enumerate(turns):
        session.say(str(number) * (characters - 2))
        session.reply("OK", used=usage(prompt := prompt + tokens, 1))
    return session


def ratios(session):
    found = conversation(session.lines)
    return [found.timeline.tokens.characters_per_token(step) for step in found.steps]


def test_the_ratio_is_four_until_enough_has_been_measured():
    assert ratios(growing((1500, 600), (1500, 600), (3000, 800))) == [4, 4, 2.5, 3]


def test_growth_that_the_messages_do_not_explain_is_no_measurement():
    assert ratios(growing((5000, 2000), (600, 9000), (9000, 10), (100, 90)))[1:] == [2.5] * 4


def test_each_model_has_its_own_ratio():
    session = growing((5000, 2000))
    session.turn("More", model="claude-haiku-4-5")
    session.turn("Again")
    assert ratios(session) == [4, 2.5, 4, 2.5]


def test_measurements_go_with_the_steps_that_are_cut_back():
    timeline = conversation(growing((5000, 2000), (7000, 2000)).lines).timeline
    assert timeline.tokens.estimate(3000, timeline.steps[-1]) == 1000
    timeline.cut_back(3)
    assert timeline.tokens.estimate(3000, timeline.steps[-1]) == 1200
