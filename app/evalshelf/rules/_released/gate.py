from evalshelf.rules.compare.gate import Condition, Gate

__all__ = ["Condition", "Gate"]
