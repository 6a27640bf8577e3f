"""Every migration of stored data. The readers elsewhere call these, and parse only today's.

It is below the classes that it migrates, so it works on plain data, and makes objects by kind.
"""

from kiddfly.storage.migrations import environments, results, training
from kiddfly.storage.migrations.pickles import answer_to_old_paths

__all__ = ["answer_to_old_paths", "environments", "results", "training"]
