from collections.abc import Callable, Iterable, Iterator


def iterate_batches[T](
    items: Iterable[T], *, max_count: int, max_size: int, get_size: Callable[[T], int]
) -> Iterator[list[T]]:
    """Limit each batch by its item count and its total size. An item above `max_size` is a batch by itself."""
    batch: list[T] = []
    batch_size = 0
    for item in items:
        item_size = get_size(item)
        if batch and (len(batch) == max_count or batch_size + item_size > max_size):
            yield batch
            batch, batch_size = [], 0
        batch.append(item)
        batch_size += item_size
    if batch:
        yield batch
