from compactview.sources.pool import Pool


def said(words, **fields):
    return {"role": "assistant", "content": [{"type": "text", "text": words} | fields]}


def test_a_resent_history_is_shared_wherever_its_cache_mark_stands():
    pool = Pool()
    first, marks = pool.context([said("a", cache_control={})])
    second, _ = pool.context([said("a"), said("b", cache_control={})])
    assert second.parent is first
    assert marks == [(0, 0, {})]


def test_a_reply_that_is_sent_back_is_held_once():
    pool = Pool()
    assert pool.message(said("a")) is pool.context([said("a")])[0].message


def test_replies_alone_do_not_outgrow_the_capacity():
    pool = Pool(capacity=1000)
    for number in range(100):
        pool.message(said(str(number)))
    assert pool.size < 1100 < pool.bytes_seen
