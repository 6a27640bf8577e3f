"""Generate components for property tests. This needs `hypothesis`, from the `test` extra."""

from hypothesis import strategies as st

from fly_envs.components import Components
from fly_envs.fuzzing import scrambled_components


def components() -> st.SearchStrategy[Components]:
    """Return a Hypothesis strategy for valid components, often at the limits of the format."""
    return st.randoms(use_true_random=False).map(scrambled_components)
