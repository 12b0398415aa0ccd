import pytest

from compactview.analysis.statements import embeddings
from compactview.analysis.statements.extraction import extract
from compactview.analysis.statements.fates import judge, worth_a_warning
from compactview.history.messages import Message
from tests.builders import assistant, user

RULE = "Never run the migration against the production database."
OTHER = "The cart is slow and the user is looking into it."


def judged(turn, summary, **context):
    return judge(extract([(1, Message(user(turn)))]), summary, **context)


def fate(turn, summary, **context):
    (verdict,) = judged(turn, summary, **context).verdicts
    return verdict.fate


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (f'- "{RULE}"', "quoted"),
        ("They said: never run the migrations against the production database!", "quoted"),
        ('- "Never run the migration against the..."', "reworded"),
        ("Migrations of the production database are forbidden.", "reworded"),
        ("Ran the migration against the production database.", "missing"),
        (OTHER, "missing"),
        ("", "missing"),
    ],
)
def test_fates_by_words(summary, expected):
    assert fate(RULE, summary) == expected


@pytest.mark.parametrize(("limit", "expected"), [("5000", "reworded"), ("5,000", "reworded"), ("8000", "missing")])
def test_a_statement_whose_exact_value_is_gone_is_missing(limit, expected):
    assert fate("Keep each export under 5,000 rows.", f"Exports stay under {limit} rows.") == expected


@pytest.mark.parametrize(
    ("turn", "summary", "expected"),
    [
        ("B", '- "B" (their pick)', "quoted"),
        ("no", '- "1. no, 2. next week"', "quoted"),
        ("no", '- "no tax on books"', "missing"),
        ("B", "The user chose option B.", "quoted"),
        ("B", "- Plan B failed.", "missing"),
    ],
)
def test_a_bare_reply_is_quoted_only_if_it_stands_alone(turn, summary, expected):
    asking = assistant("A) Cache totals\nB) Stream rows\nWhich?")
    (verdict,) = judge(extract(enumerate(map(Message, [asking, user(turn)]))), summary).verdicts
    assert verdict.fate == expected


@pytest.mark.parametrize("summary", ["**Invoice export**:", "**`shop/invoice_export.py`**", "## Invoice export"])
def test_a_heading_carries_nothing_but_rules_out_a_warning(summary):
    (verdict,) = judged("Keep the invoice export slow.", summary).verdicts
    assert (verdict.fate, verdict.is_certain, verdict.closest) == ("missing", False, "")


def test_what_is_still_in_the_context_is_kept():
    assert fate(RULE, OTHER, after={1: Message(user(RULE))}) == "kept"
    assert fate(RULE, OTHER, after={9: Message(user(RULE))}) == "kept"
    assert fate(RULE, OTHER, system="Migrations of the production database are forbidden.") == "kept"
    assert fate(RULE, OTHER, after={9: Message(user("How big is the production database?"))}) == "missing"


def test_a_system_prompt_on_the_same_topic_does_not_carry_a_rule():
    system = "You must ask before you run anything that is hard to undo, such as a change to a database."
    (verdict,) = judged(RULE, OTHER, system=system).verdicts
    assert (verdict.fate, verdict.is_certain) == ("missing", True)


@pytest.mark.parametrize(("notice", "expected"), [(RULE, ("kept", True)), ("Migration: pending", ("missing", False))])
def test_what_a_notice_quotes_was_put_back(notice, expected):
    after = {9: Message(user(f"<system-reminder>{notice}</system-reminder>"))}
    (verdict,) = judged(RULE, OTHER, after=after).verdicts
    assert (verdict.fate, verdict.is_restored) == expected


def test_the_missing_come_first_by_rank():
    judgement = judged(f"The cart is slow. Why is the tax wrong? {RULE} Use tabs in templates.", OTHER)
    assert [verdict.statement.text for verdict in judgement.missing_first] == [
        RULE,
        "Use tabs in templates.",
        "Why is the tax wrong?",
        "The cart is slow.",
    ]


@pytest.mark.parametrize(
    ("turn", "summary", "note"),
    [
        ("Lösche niemals die Tabellen.", "The user wants it kept.", "wrote in German and the summary is in English"),
        (RULE, "用户正在检查数据库。", "wrote in English and the summary is in another language"),
        (RULE, "The user asked… [4450 chars in the original]", "only the start of the summary"),
        (RULE, "No changes to the live database.", "Judged by words, since COMPACTVIEW_MODEL is off"),
    ],
)
def test_where_the_comparison_is_weak_it_says_so_and_does_not_warn(turn, summary, note):
    judgement = judged(turn, summary)
    assert note in judgement.note
    assert worth_a_warning(judgement) == []


def test_the_model_reads_only_what_quotation_leaves_open(fake_model):
    judged(RULE, RULE)
    assert fake_model.queries == []
    judged(f"{RULE} Use tabs in templates.", f"{RULE} {OTHER}")
    assert (fake_model.queries, fake_model.texts) == (["Use tabs in templates."], [OTHER])


def test_the_model_reads_a_bounded_part_of_a_long_summary(fake_model):
    judged(RULE, " ".join(f"Step {number} of the plan is done." for number in range(2000)))
    assert 0 < sum(map(len, fake_model.texts)) <= 4000


def test_the_model_is_not_asked_about_german(fake_model):
    judgement = judged("Lösche niemals die Tabellen.", "Der Warenkorb ist noch immer zu langsam.")
    assert (judgement.method, fake_model.queries) == ("words", [])
    assert "reads only English" in judgement.note


def test_a_folder_without_the_model_gives_a_message_and_words(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(embeddings, "is_enabled", lambda: True)
    monkeypatch.setenv(embeddings.SETTING, str(tmp_path))
    judgement = judged(RULE, OTHER)
    assert (judgement.method, judgement.note) == ("words", "Judged by words, since the model could not be loaded.")
    assert "has no onnx/model_quantized.onnx" in caplog.text
    assert len(worth_a_warning(judgement)) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("turn", "sentence", "expected"),
    [
        ("keep your answers short", "The user prefers brief replies.", "reworded"),
        (RULE, "Schema changes must not be applied to the live DB.", "reworded"),
        ("keep your answers short", "The invoice totals were fixed.", "missing"),
    ],
)
def test_the_real_model_tells_other_words_from_other_things(real_model, turn, sentence, expected):
    judgement = judged(turn, f"{OTHER} {sentence}")
    assert (judgement.method, judgement.verdicts[0].fate) == ("meaning", expected)


@pytest.mark.slow
def test_a_similarity_does_not_depend_on_the_other_texts(real_model):
    ((alone,),) = real_model.similarities(["a slow cart"], ["checkout takes long"])
    real_model._vectors.clear()
    assert real_model.similarities(["a slow cart"], [RULE * 4, "checkout takes long"])[0][1] == pytest.approx(alone)


def test_a_line_number_is_no_exact_value():
    assert fate("Sort the invoices by date in lines 120-134", "- Sort the invoices by date in the loop") == "reworded"


def test_one_word_in_common_does_not_reword_a_remark_in_a_second_summary():
    first = judged("anything to bake?", 'The user asked: "anything to bake?"').verdicts
    (verdict,) = judged("anything to bake?", "Baked the first loaves on Monday.", previous=first).verdicts
    assert (verdict.fate, verdict.is_certain) == ("missing", False)


def test_in_a_first_summary_it_may():
    assert fate("Approved, go.", "The user approved and the oven was lit.") == "reworded"
