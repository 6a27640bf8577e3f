"""Old pickles of collectors."""

from kiddfly.storage.migrations.pickles import privatised, upgrades
from kiddfly.support.pickling import Contents


@upgrades("Collector")
def _collector(old: Contents, version: int) -> Contents:
    names = "batch gamma gae_lambda bootstrap_truncated next_observation steps seating"
    return privatised(old, *names.split())
