"""Each game's positions in terms that do not depend on how the deck is numbered.

A token is member number `space` of its seat's group, and seats are counted from the observer.
Stored models rest on these features: none may change, and a new one needs a migration.
"""
