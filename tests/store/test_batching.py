import pytest

from tickwork.store.batching import batched


@pytest.mark.parametrize(
    ("items", "batches"),
    [
        ([], []),
        (["a", "b", "c", "d"], [["a", "b", "c"], ["d"]]),
        (["aaa", "bb", "c"], [["aaa", "bb"], ["c"]]),
        (["too large", "a", "too large"], [["too large"], ["a"], ["too large"]]),
    ],
)
def test_a_batch_has_at_most_three_items_and_five_letters(items, batches):
    assert list(batched(items, 3, 5, len)) == batches


def test_an_item_may_count_as_several():
    assert list(batched(["aa", "b", "cc"], 3, 100, len, count_of=len)) == [["aa", "b"], ["cc"]]
