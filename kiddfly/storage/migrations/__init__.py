"""Every migration of stored data. Nothing outside this package knows what earlier releases wrote.

It is below the classes that it migrates, so it works on plain data, and makes objects by kind.
"""

from kiddfly.storage.migrations import environments, results, training
from kiddfly.storage.migrations.pickles import answer_to_old_paths

__all__ = ["answer_to_old_paths", "environments", "results", "training"]
