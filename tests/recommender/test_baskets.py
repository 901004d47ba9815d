import io
from datetime import datetime

import numpy as np
import pytest

import wordkiln as wk
from wordkiln.data.baskets import Layout, read_baskets

SKUS = [["SKU-1", "sku.2"], ["sku.2"], ["B7", "SKU-1", "sku.2"]]
NAMES = [["whole milk", "Tea"], ["Tea"], ["rye bread", "whole milk", "Tea"]]
HISTORIES = [["c", "a"], ["b", "a", "c"]]  # the user who bought last comes last


def baskets_of(source, **layout):
    source = io.BytesIO(source.encode()) if isinstance(source, str) else source
    found = read_baskets(source, Layout(**layout))
    return [[found.items[id] for id in ids] for ids in found.contents]


@pytest.mark.parametrize(
    ("source", "layout", "expected"),
    [
        ("SKU-1 sku.2\r\nsku.2\r\nB7  SKU-1 sku.2", {}, SKUS),
        (["SKU-1 sku.2", "sku.2", "B7 SKU-1 sku.2"], {}, SKUS),
        ([{"sku.2", "SKU-1"}, ("sku.2",), np.array(SKUS[2])], {}, SKUS),
        ("whole milk,Tea\nTea\nrye bread, whole milk,Tea\n", {}, NAMES),
        ("whole milk;Tea;\nTea;;\nrye bread;whole milk;Tea\n", {}, NAMES),
        (["whole milk, Tea", "Tea", "rye bread, whole milk, Tea"], {}, NAMES),
        ([{"n": 1, "cart": str(basket)} for basket in NAMES], {"column": "cart"}, NAMES),
        ({"cart": NAMES}, {}, NAMES),
        ('cart\n"whole milk,Tea"\nTea\n"rye bread,whole milk,Tea"\n', {"column": "cart"}, NAMES),
        ("n,cart\n1,SKU-1 sku.2\n2,sku.2\n3,B7 SKU-1 sku.2\n", {"column": "cart"}, SKUS),
        ("user,item,time\n1,a,20\n2,a,9\n1,b,3\n2,c,1\n1,c,100\n", {}, HISTORIES),
        ("Sales\nitemId;userId\nb;1\nc;2\na;1\na;2\nc;1\n", {}, HISTORIES),
        (
            "x\tb\t1\ny\tc\t1\nx\ta\t2\ny\ta\t2\nx\tc\t3\n",
            {"user": 0, "item": 1, "time": 2},
            HISTORIES,
        ),
        (
            "who,what,when\n1,a,2024-02-01\n2,a,2024-01-09\n1,b,2024-01-03 10:00\n"
            "2,c,2023-12-01\n1,c,2024-10-01T08:00:00Z\n",
            {"user": "who", "item": "what", "time": "when"},
            HISTORIES,
        ),
        ("customer_id,order_id,sku\n1,7,c\n1,7,a\n1,8,b\n1,8,a\n1,8,c\n", {}, HISTORIES),
    ],
)
def test_forms_that_people_have(source, layout, expected):
    assert baskets_of(source, **layout) == expected


def test_purchases_of_one_time_are_one_visit():
    pandas = pytest.importorskip("pandas")
    visits = [(1, 5, [1, 2, 3]), (2, 4, [4, 5, 6]), (1, 3, [7, 8, 9])]
    rows = [(user, item, datetime(2024, 1, day)) for user, day, items in visits for item in items]
    frame = pandas.DataFrame(rows, columns=["household", "product_id", "date"])
    expected = [[7, 8, 9], [4, 5, 6], [1, 2, 3]]
    assert baskets_of(frame) == baskets_of(rows, user=0, item=1, time=2) == expected


@pytest.mark.parametrize(
    ("source", "layout", "message"),
    [
        ([(n, n + 1, 5) for n in range(30)], {}, "user=0, item=1"),
        ("who,what\n" + "1,2\n" * 30, {}, "user=0, item=1"),
        ({"who": [1], "what": [2]}, {}, "user=0, item=1"),
        ("user,item\n1,2\n1,\n", {}, "line 3 has no item"),
        ("user,item,t\n1,2,01/02/2024\n", {"time": "t"}, "line 2: the time '01/02/2024'"),
        ("user,item\n1,2\n", {"user": "user", "item": "sku"}, "no header with"),
        ([[1, 2], 3], {}, "Basket 2"),
    ],
)
def test_what_is_ambiguous_or_missing_is_refused(source, layout, message):
    with pytest.raises(wk.CorpusError, match=message):
        baskets_of(source, **layout)


def test_later_tables_are_read_like_the_first(tmp_path):
    table = {"who": [1, 1, 2, 2], "what": ["a", "b", "c", "d"]}
    wk.Recommender(table, user="who", item="what").train().save(tmp_path / "shop.kiln")
    (tmp_path / "today.csv").write_text("what,who\ne,3\na,3\n")
    shop = wk.load(tmp_path / "shop.kiln")
    assert shop.update(tmp_path / "today.csv").added == ["e"]
    assert shop.update([["f", "c"]]).added == ["f"]
    assert [answer[0][0] for answer in shop.recommend_batch([["e"], ["f"]])] == ["a", "c"]
    assert wk.evaluate.held_out(shop, table, topn=2).hit_rate == 1


def test_an_update_by_position_takes_a_few_rows():
    shop = wk.Recommender([(7, "a"), (7, "b")], user=0, item=1).train()
    assert shop.update([(8, "a"), (8, "c")]).added == ["c"]
