"""Ground truth: solve a small game or an endgame, and grade policies against perfect play."""

from kiddfly.exact.grading import grade
from kiddfly.exact.report import Blunder, Grade, GradeReport, Score
from kiddfly.exact.solution import Solution, solve

__all__ = ["Blunder", "Grade", "GradeReport", "Score", "Solution", "grade", "solve"]
