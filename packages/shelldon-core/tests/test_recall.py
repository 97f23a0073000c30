from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shelldon_contracts.memory.recall import recall
from shelldon_core.memory.index import index_new_messages
from shelldon_core.store.database import Database
from shelldon_core.store.history import record_remark
from shelldon_core.store.inbox import TO_OWNER, Conversation

NOW = datetime(2027, 6, 1, tzinfo=UTC)
TOLD = {
    "Where is the cafe called Zoe's?": "Le café de Zoë est rue Crémieux",
    "什么时候去北京？": "我下周三要去北京出差",
    "我的猫叫什么？": "家里的猫咪名字是团子",
    "好きなラーメンは？": "味噌ラーメンが一番です",
    "แมวชื่ออะไร": "แมวของฉันชื่อส้ม",
    "학교는 어디야?": "우리 학교가 부산에 있어",
    "मेरी बहन कहाँ है?": "मेरी बहन दिल्ली में रहती है",
    "Какая ЁЛКА?": "Елка стоит в углу",
    "Any allergies?": "Allergic to nuts",
    "When was the pregnancy?": "Jo is pregnant",
    "What was I painting?": "I painted a lighthouse",
    "Where is the kayak?": f"{'Padding comes first. ' * 300}The kayak is in bay 12.",
}


@pytest.fixture(scope="module")
def db():
    db = Database(":memory:")
    filler = [f"A common story about work, part {number}" for number in range(1000)]
    texts = ["The work badge has a story: ask Mo", *TOLD.values(), "What was the film?", "Solaris.", *filler]
    for number, text in enumerate(texts):
        moment = NOW - timedelta(days=90) + timedelta(hours=number)
        record_remark(db, TO_OWNER, text, moment.timestamp(), by_pet=False)
    record_remark(db, Conversation("radio", "7", "radio/7"), "A guest's kayak", NOW.timestamp(), by_pet=False)
    index_new_messages(db)
    return db.connection


@pytest.mark.parametrize("question", TOLD)
def test_recall_works_across_accents_scripts_and_lengths(db, question):
    recalled = recall(db, question, NOW, 2000)
    assert TOLD[question][-20:] in recalled and "guest" not in recalled


def test_an_answer_beside_the_hit_a_rare_word_among_common_ones_and_a_named_date(db):
    assert "Solaris" in recall(db, "Which film?", NOW, 500)
    assert "ask Mo" in recall(db, "the story of my work badge?", NOW, 500)
    assert "[Sat 2027-03-20]" in recall(db, "What did we talk about on March 20th?", NOW, 9000)


@pytest.mark.parametrize(
    "talk", ["hi!", "Thanks, good night", "how are you today?", "👍", "你好吗？", "Hola, ¿qué tal?"]
)
def test_small_talk_recalls_nothing(db, talk):
    assert recall(db, talk, NOW, 2000) == ""


def test_a_named_date_is_found_after_the_clock_was_once_far_ahead():
    db = Database(":memory:")
    for days, text in ((3650, "from the future"), (-1, "we saw a comet")):
        record_remark(db, TO_OWNER, text, (NOW + timedelta(days)).timestamp(), by_pet=False)
    assert (
        recall(db.connection, "What happened yesterday?", NOW, 500)
        == "[Mon 2027-05-31]\nowner: we saw a comet"
    )


syntax = st.sampled_from(
    ['"', "*", "NEAR(", " OR ", "NOT", "^", "terms:", "\0", "work", "31 february 0000", "9999-99-99"]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(syntax | st.text(max_size=20)).map("".join), st.integers(0, 3000))
def test_any_text_is_a_safe_query_within_its_budget(db, text, budget):
    assert len(recall(db, text, NOW, budget, any_word=True).encode()) <= budget * 1.1
