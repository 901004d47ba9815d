import threading

import pytest

from wordkiln.runtime.threads import Pool


def test_results_keep_the_order_of_the_tasks():
    with Pool(3) as pool:
        assert pool.map(str, range(100)) == list(map(str, range(100)))
        assert pool.map(str, []) == []


def test_an_error_stops_the_other_tasks_and_reaches_the_caller():
    before = threading.enumerate()

    def task(number):
        if number == 1:
            raise KeyError("mine")
        while not pool.stop[0]:
            pass

    with pytest.raises(KeyError, match="mine"), Pool(2) as pool:
        pool.map(task, range(100))
    assert threading.enumerate() == before
