"""A position in terms that do not depend on the order or the names of anything in the box.

Seats are counted from the observer. Sums are in twelfths of a point, so that no order rounds them
differently. Stored models rest on these features: none may change, and a new one needs a
migration.
"""
